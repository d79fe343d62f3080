package controller

import (
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/test/rig"
)

const yes, no = metav1.ConditionTrue, metav1.ConditionFalse

func TestTwoReports(t *testing.T) {
	c := rig.ForTest(t, rig.Options{NoAPIServerPod: true, NoEtcdPod: true})
	for name, play := range map[string]func(*story){
		"one resync opens both, and then nothing is written":       oneResyncOpensBoth,
		"the resync of one does not confirm the other":             resyncOfAnother,
		"the resync of one does not cost the other its own":        resyncOfAnotherSoonAfter,
		"one that asks during a resync waits for the next":         requestDuringResync,
		"a resync from before the arming does not count":           rearmedAfterResync,
		"a webhook that stops failing is probed before it opens":   recoveryDuringResync,
		"one closes at once while the other waits for a resync":    closingNeedsNoResync,
		"a latch holds one open, until it is armed again":          latchAndRearm,
		"without budget one closes, and opens again only later":    closingWithoutBudget,
		"without budget a new one still opens":                     firstOpeningWithoutBudget,
		"a failed call is written to the one that judges it alone": countsOfOneWebhook,
		"a restart closes one and leaves the other open":           restartWithOneBroken,
		"a verdict on an old spec is not stored":                   staleCache,
		"one is deleted and made again beside the other":           deletedAndMadeAgain,
		"one opens while the other catches up with the installs":   gateBesideInstalls,
		"installs that cannot catch up keep one shut":              installsCannotCatchUp,
		"each waits out its own stableFor":                         ownStableFor,
	} {
		t.Run(name, func(t *testing.T) { play(newStory(t, c)) })
	}
}

func oneResyncOpensBoth(s *story) {
	s.gate("a", "")
	s.gate("b", "")
	s.expectNoWrite("a")
	s.expectNoWrite("b")
	s.resync()
	s.expectProbed("a", "b")
	s.expectWoken("a", "b")
	s.reconcile("a", "b")
	s.expectReady("a", yes)
	s.expectReady("b", yes)

	s.clock.Step(time.Hour)
	s.expectNoWrite("a")
	s.expectNoWrite("b")
	s.expectNoResync()
}

func gateBesideInstalls(s *story) {
	s.gate("a", "")
	s.create("installs", "readyWhen: [InstallsHealthy]")
	s.reconcile("installs")
	s.expectNoResync()
	s.observer.duringResync = func() {
		s.settle("a", "installs")
		s.expectReady("a", yes)
		s.expectReady("installs", notJudged)
	}
	s.resyncWith(s.reconciler.installsResyncer)
	s.expectWoken("installs")
	s.reconcile("installs")
	s.expectReady("installs", yes)
}

func installsCannotCatchUp(s *story) {
	s.create("installs", "readyWhen: [InstallsHealthy]")
	settle := func() {
		s.reconcile("installs")
		s.resyncWith(s.reconciler.installsResyncer)
		s.reconcile("installs")
	}
	s.observer.installsErr = errors.New("the watch has not caught up")
	settle()
	s.expectReady("installs", metav1.ConditionUnknown)
	s.observer.installsErr = nil
	settle()
	s.expectReady("installs", yes)
}

func resyncOfAnother(s *story) {
	s.gate("a", "")
	s.gate("b", "")
	s.reconcile("a")
	s.resync()
	// No worker gets to a for a while, as when its write hangs. Its webhook breaks, which only a probe would show.
	s.clock.Step(35 * time.Second)
	s.observer.broken["a"] = true

	s.settle("b")
	s.expectProbed("b")
	s.expectReady("b", yes)
	s.reconcile("a")
	s.expectReady("a", notJudged)

	s.resync()
	s.reconcile("a")
	s.expectReady("a", no)
}

func resyncOfAnotherSoonAfter(s *story) {
	s.gate("a", "")
	s.gate("b", "")
	s.reconcile("a")
	s.resync()
	s.settle("b")
	s.reconcile("a")
	s.expectReady("a", yes)
	s.expectNoResync()
}

func requestDuringResync(s *story) {
	s.gate("a", "")
	s.gate("b", "")
	s.observer.duringResync = func() { s.reconcile("a", "b") }
	s.settle("a")
	s.expectWoken("a")
	s.expectReady("a", yes)
	s.expectNoWrite("b")

	s.resync()
	s.expectWoken("b")
	s.expectProbed("b")
	s.reconcile("b")
	s.expectReady("b", yes)
}

func rearmedAfterResync(s *story) {
	s.gate("a", "")
	s.gate("b", "")
	s.reconcile("a", "b")
	s.resync()
	s.observer.broken["a"] = true
	s.rearm("a")
	s.reconcile("a", "b")
	s.expectReady("a", notJudged)
	s.expectReady("b", yes)

	s.settle("a")
	s.expectReady("a", no)
}

func recoveryDuringResync(s *story) {
	// Both wait for a resync once the objects can be read again. a's webhook is failing, so it is not probed.
	s.openGates("", "")
	s.failCall("a")
	s.observer.objectsUnreadable = true
	s.reconcile("a", "b")
	s.observer.objectsUnreadable = false
	s.reconcile("a", "b")
	s.resync()
	s.expectProbed("b")

	delete(s.observer.failedAt, "a")
	s.reconcile("a", "b")
	s.expectReady("a", no)
	s.expectReady("b", yes)
	s.settle("a")
	s.expectProbed("a")
	s.expectReady("a", yes)
}

func closingNeedsNoResync(s *story) {
	s.openGates("", "")
	s.rearm("b")
	s.reconcile("b")
	s.setBroken("a", true)
	s.reconcile("a")
	s.expectReady("a", no)
	s.expectReady("b", notJudged)

	s.setBroken("a", false)
	s.expectNoWrite("a")
	s.settle("a", "b")
	s.expectReady("a", yes)
	s.expectReady("b", yes)
}

func latchAndRearm(s *story) {
	s.openGates("latch: true", "")
	s.setBroken("a", true)
	s.setBroken("b", true)
	s.reconcile("a", "b")
	s.expectReady("a", yes)
	s.expectReady("b", no)

	s.rearm("a")
	s.settle("a")
	s.expectReady("a", no)
}

// useUpBudget leaves a debt that takes half a minute to earn back.
func (s *story) useUpBudget() {
	s.reconciler.budget.charge(burstBytes, s.clock.Now())
	s.reconciler.budget.charge(bytesPerMinute/2, s.clock.Now())
}

func closingWithoutBudget(s *story) {
	s.openGates("", "")
	s.useUpBudget()
	s.setBroken("a", true)
	s.reconcile("a")
	s.expectReady("a", no)

	s.setBroken("a", false)
	s.settle("a")
	s.expectReady("a", no)
	s.clock.Step(2 * resyncLifetime)
	wait := s.expectNoWrite("a")
	s.expectNoResync()

	s.setBroken("b", true)
	s.reconcile("b")
	s.expectReady("b", no)

	// The resync from before the wait is too old to open it.
	s.clock.Step(wait)
	s.expectNoWrite("a")
	s.settle("a")
	s.expectReady("a", yes)
}

func firstOpeningWithoutBudget(s *story) {
	s.useUpBudget()
	s.setBroken("b", true)
	s.gate("a", "")
	s.gate("b", "")
	s.settle("a", "b")
	s.expectReady("a", yes)
	s.expectReady("b", no)

	s.setBroken("b", false)
	s.settle("b")
	s.expectReady("b", yes)
}

func countsOfOneWebhook(s *story) {
	expectFailed := func(want int64) {
		s.Helper()
		if got, _ := rig.FailedCalls(s.stored("a"), "a"); got != want {
			s.Fatalf("a lists %d failed calls, want %d", got, want)
		}
	}
	s.openGates("latch: true", "latch: true")
	s.failCall("a")
	s.reconcile("a")
	expectFailed(1)
	s.expectNoWrite("b")

	s.failCall("a")
	s.clock.Step(s.expectNoWrite("a"))
	s.reconcile("a")
	expectFailed(2)
	s.expectNoWrite("b")
}

func restartWithOneBroken(s *story) {
	s.openGates("", "")
	s.restart()
	s.setBroken("a", true)
	s.reconcile("a")
	s.expectReady("a", no)
	s.expectNoWrite("b")
	s.resync()
	s.reconcile("a", "b")
	s.expectReady("a", no)
	s.expectReady("b", yes)
	s.expectNoResync()
}

func staleCache(s *story) {
	s.gate("a", "")
	s.gate("b", "")
	s.reconcile("a", "b")
	s.resync()
	changed := s.stored("a")
	changed.Spec.Webhooks.Expected = []string{"missing"}
	s.must(s.cluster.Client.Update(s.Context(), changed))

	s.reconcileFromCache("a")
	s.reconcileFromCache("b")
	s.expectReady("a", notJudged)
	s.expectReady("b", yes)

	// The conflict has brought the new spec, with no help from the watch.
	s.reconcileFromCache("a")
	s.resync()
	s.reconcileFromCache("a")
	s.expectReady("a", no)
}

func deletedAndMadeAgain(s *story) {
	s.gate("a", "")
	s.gate("b", "")
	s.reconcile("a", "b")
	s.resync()
	s.must(s.cluster.Client.Delete(s.Context(), s.stored("a")))
	s.gate("a", "")
	s.reconcile("a", "b")
	s.expectReady("a", notJudged)
	s.expectReady("b", yes)

	s.must(s.cluster.Client.Delete(s.Context(), s.stored("a")))
	delete(s.reconciler.reports.byName, "a")
	s.reconcileFromCache("a")
	if s.observer.wants["a"] != nil || s.reconciler.states["a"] != nil {
		s.Error("the deleted report is still remembered")
	}
	s.expectNoWrite("b")
}

func ownStableFor(s *story) {
	s.gate("a", "stableFor: 10s")
	s.gate("b", "stableFor: 20s")
	s.settle("a", "b")
	s.clock.Step(s.expectNoWrite("a"))
	s.expectNoWrite("a")
	s.settle("a", "b")
	s.expectReady("a", yes)
	s.expectReady("b", no)

	s.clock.Step(s.expectNoWrite("b"))
	s.settle("b")
	s.expectReady("b", yes)
}
