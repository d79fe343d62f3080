package render

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

type junitSuites struct {
	XMLName xml.Name     `xml:"testsuites"`
	Suites  []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
	Output   string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitOutcome `xml:"failure"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// reportJUnit gives a case to each root, to the verdict, to each condition and to each topic of findings.
// But for the roots, their names are the same in every run, so that a CI system can keep their history. What is unknown is
// skipped, never passed. Where the time went is no check, so it is the output of the suite.
func reportJUnit(w io.Writer, v view) error {
	suite := junitSuite{Name: "bootreport"}
	add := func(class, name string, tone tone, message, text string) {
		c := junitCase{Class: "bootreport." + class, Name: name}
		switch tone {
		case bad:
			c.Failure = &junitOutcome{message, text}
			suite.Failures++
		case muted, info:
			c.Skipped = &junitOutcome{message, text}
			suite.Skipped++
		default:
			c.Output = strings.TrimSpace(message + "\n" + text)
		}
		suite.Tests++
		suite.Cases = append(suite.Cases, c)
	}

	tones := map[v1alpha1.Verdict]tone{v1alpha1.VerdictReady: good, v1alpha1.VerdictUnknown: muted, v1alpha1.VerdictPending: muted, v1alpha1.VerdictNotReady: bad, v1alpha1.VerdictStalled: bad}
	verdict := tones[v.Verdict]
	if verdict == good && finding.Lost(v.report) != "" {
		verdict = muted
	}
	for _, r := range v.Roots {
		add("stuck", r.Name, bad, r.Title, r.plainText())
		verdict = bad // Whatever the spec says.
	}
	if v.report.Status.Command.Failed() {
		add("command", "ExitStatus", bad, v.Command.Text, "")
	}
	add("conditions", "Ready", verdict, v.Headline, "")
	for _, c := range v.conditions {
		add("conditions", c.Type, c.Tone, c.Message, "")
	}
	for _, topic := range []finding.Topic{finding.Workloads, finding.Webhooks, finding.APIServer, finding.Pace, finding.Etcd, finding.Coverage} {
		tone, message, text := v.outcome(topic)
		add("findings", topic.String(), tone, message, text)
	}
	if spent := v.TimeSpent(); spent != nil {
		suite.Output = "Where the time went: " + spent.Summary + "\n" + spent.plainText()
	}

	out, err := xml.MarshalIndent(junitSuites{Suites: []junitSuite{suite}}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, out)
	}
	return err
}

func (v view) outcome(topic finding.Topic) (result tone, message, text string) {
	result = good
	if !finding.Sees(v.report, topic) {
		result, message = muted, "This evidence cannot show it."
	}
	if topic == finding.Workloads && len(v.Roots) > 0 && v.report.Status.Summary.BlockedWorkloads > 0 {
		result, message = bad, phrase.Count(v.report.Status.Summary.BlockedWorkloads, "blocked workload")
	}
	findings := slices.Concat(v.Unready, v.Findings)
	if topic == finding.Coverage {
		findings = v.Unseen
	}
	for _, f := range findings {
		if f.Topic != topic {
			continue
		}
		if text == "" && f.Severity <= finding.Warning {
			result, message = bad, f.Title
		}
		text += fmt.Sprintf("%s: %s\n%s\n\n", f.Severity, f.Title, strings.TrimSpace(f.Evidence+"\n"+f.Remedy()))
	}
	return result, message, strings.TrimSpace(text)
}
