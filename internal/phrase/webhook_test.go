package phrase

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// declaredReasons reads the API's source, because Go cannot list the constants of a type.
func declaredReasons(t *testing.T) []v1alpha1.WebhookReason {
	t.Helper()
	files, err := filepath.Glob("../../api/v1alpha1/*.go")
	if err != nil {
		t.Fatal(err)
	}
	constant := regexp.MustCompile(`\w+\s+WebhookReason\s+= "(\w+)"`)
	var reasons []v1alpha1.WebhookReason
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range constant.FindAllSubmatch(source, -1) {
			reasons = append(reasons, v1alpha1.WebhookReason(match[1]))
		}
	}
	return reasons
}

func TestEveryReasonAndCauseIsWorded(t *testing.T) {
	ready := []v1alpha1.WebhookReason{
		v1alpha1.WebhookHandshakeVerified, v1alpha1.WebhookAnswerVerified, v1alpha1.WebhookCallsSucceeding, v1alpha1.WebhookAvailable,
	}
	declared := declaredReasons(t)
	for reason := range wordings {
		if !slices.Contains(declared, reason) {
			t.Errorf("%s is worded, but was not found in the API", reason)
		}
	}
	sentences := regexp.MustCompile(`^[A-Z][^{}]*\.$`)
	for _, reason := range declared {
		if wordings[reason].words == "" {
			t.Errorf("%s has no words", reason)
		}
		for _, service := range []string{"", "shop/hook"} {
			remedy := Remedy(reason, service)
			if needed := !slices.Contains(ready, reason); sentences.MatchString(remedy) != needed || len(remedy) > 220 {
				t.Errorf("%s has the remedy %q", reason, remedy)
			}
		}
	}
}

func TestRemedyNamesWhatIsCalled(t *testing.T) {
	for _, test := range []struct {
		reason        v1alpha1.WebhookReason
		service, want string
	}{
		{"ServiceNotFound", "shop/hook", "Create Service shop/hook,"},
		{"ServiceNotFound", "", "Create its Service,"},
		{"Timeout", "", "in front of its Service or URL,"},
		{"Timeout", "{service}", "in front of Service {service},"},
		{"FromANewerRelease", "shop/hook", "Read the log of the server behind Service shop/hook."},
	} {
		if got := Remedy(test.reason, test.service); !strings.Contains(got, test.want) {
			t.Errorf("Remedy(%s, %q) = %q, want it to say %q", test.reason, test.service, got, test.want)
		}
	}
	if got := Reason("FromANewerRelease"); got != "FromANewerRelease" {
		t.Errorf("an unknown reason became %q", got)
	}
}
