package live

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
)

func TestReadScrape(t *testing.T) {
	got, err := readScrape(strings.NewReader(`# HELP etcd_request_duration_seconds Latency {of calls}.
apiserver_admission_webhook_fail_open_count{name="a",type="admit"} 2
apiserver_admission_webhook_request_total{code="503",name="a",operation="CREATE",rejected="false",type="admit"} 2
apiserver_admission_webhook_request_total{code="200",name="a",operation="CREATE",rejected="false",type="validating"} 1e+06
apiserver_admission_webhook_rejection_count{error_type="no_error",name="a",operation="CREATE",rejection_code="403",type="validating"} 1
apiserver_admission_webhook_rejection_count{error_type="calling_webhook_error",name="a",operation="CREATE",rejection_code="400",type="validating"} 3
apiserver_crd_conversion_webhook_duration_seconds_count{crd_name="xs.g",from_version="v1",succeeded="false",to_version="v2"} 4
etcd_request_duration_seconds_bucket{group="",operation="listWithCount",resource="pods",le="+Inf"} 99
etcd_request_duration_seconds_bucket{operation="get",type="pods",le="0.4"} 5
etcd_request_duration_seconds_bucket{operation="get",type="pods",le="0.6"} 6
etcd_request_duration_seconds_bucket{operation="get",type="pods",le="+Inf"} 8
process_start_time_seconds 1.7e+09
`))
	if err != nil {
		t.Fatal(err)
	}
	want := map[CounterKey]Calls{
		{v1alpha1.KindMutating, "a"}:      {Failed: 2},
		{v1alpha1.KindValidating, "a"}:    {Succeeded: 1000001, Failed: 3},
		{v1alpha1.KindConversion, "xs.g"}: {Failed: 4},
	}
	if diff := cmp.Diff(want, got.calls); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(Baseline{Started: 1.7e9, Slow: map[int64]int64{600: 2}, Total: 8, calls: want}, baselineOf(got, time.Time{}),
		cmp.AllowUnexported(Baseline{})); diff != "" {
		t.Error(diff)
	}
	if _, err := readScrape(strings.NewReader("<html>Please sign in</html>\n\n")); err == nil {
		t.Error("a page without etcd's histogram passes for metrics")
	}
}

func TestSamplesFollowEachProcess(t *testing.T) {
	var s Sampler
	for _, step := range []struct {
		why                   string
		now, started, slow    int64
		wantFrom, wantCounted int64
	}{
		{"an old process's counts have no time", 1000, 1, 50, 1000, 0},
		{"a stall", 1010, 1, 53, 1000, 3},
		{"a load balancer picks another replica", 1020, 2, 900, 1020, 0},
		{"and the first one again", 1030, 1, 54, 1010, 1},
		{"a restart counts from zero", 1040, 1035, 2, 1035, 2},
		{"counters fall with no new start time", 1050, 2, 1, 1050, 0},
	} {
		result, err := readScrape(strings.NewReader(fmt.Sprintf(`process_start_time_seconds %d
etcd_request_duration_seconds_bucket{operation="get",le="1"} 10
etcd_request_duration_seconds_bucket{operation="get",le="+Inf"} %d`, step.started, 10+step.slow)))
		if err != nil {
			t.Fatal(err)
		}
		sample := s.compare(result, time.Unix(step.now, 0), time.Unix(step.now, 0))
		var want []ledger.Bucket
		if step.wantCounted > 0 {
			want = []ledger.Bucket{{Over: time.Second, Count: step.wantCounted}}
		}
		if !cmp.Equal(want, sample.Slow) || sample.From.Unix() != step.wantFrom {
			t.Errorf("%s: got %v since %d, want %v since %d", step.why, sample.Slow, sample.From.Unix(), want, step.wantFrom)
		}
	}
}
