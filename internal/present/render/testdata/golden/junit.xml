<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="bootreport" tests="10" failures="5" skipped="3">
    <testcase classname="bootreport.conditions" name="Ready">
      <failure message="Not ready at the end of the log, after 2 webhook gaps, 1 etcd outage, 1 etcd stall and at least 50s of webhook downtime, with 1 webhook still down"></failure>
    </testcase>
    <testcase classname="bootreport.conditions" name="LogsAvailable">
      <system-out>Read from saved logs.</system-out>
    </testcase>
    <testcase classname="bootreport.conditions" name="WebhooksReady">
      <failure message="Webhook check.shop.example is failing."></failure>
    </testcase>
    <testcase classname="bootreport.conditions" name="EtcdHealthy">
      <system-out>etcd is within its limits.</system-out>
    </testcase>
    <testcase classname="bootreport.findings" name="workloads">
      <skipped message="This evidence cannot show it."></skipped>
    </testcase>
    <testcase classname="bootreport.findings" name="webhooks">
      <failure message="No recovery seen: 9 requests failed on webhook check.shop.example; it was still failing 9m55s after its Service appeared">critical: No recovery seen: 9 requests failed on webhook check.shop.example; it was still failing 9m55s after its Service appeared&#xA;At +10m05s (08:10:05 to 08:19:55 UTC), for at least 9m50s: connection refused (2), then certificate not trusted (7). The log ends 5s after the last failure. It was first seen down at +10m (08:10:00 UTC): certificate not trusted (still going on).&#xA;Make the caBundle match the certificate of Service shop/hook: check whatever injects it. If it matches already, annotate the configuration, so that kube-apiserver reads it again.&#xA;&#xA;warning: 16 requests skipped webhook mutate.policy.example 0.1s after its Service appeared&#xA;At +2m30s (08:02:30 to 08:02:50 UTC), for at least 19s: connection refused. Objects written then (pods) were not checked. It worked by +4m: it answered a call. It was seen down for 50s: no ready endpoints.&#xA;Apply what it checks in a later step than policy, and wait in between until it answers (--print-gate=policy). &#34;kubectl bootreport skipped&#34; lists the objects that skipped it.</failure>
    </testcase>
    <testcase classname="bootreport.findings" name="apiserver">
      <skipped message="This evidence cannot show it.">notice: kube-apiserver-cp1 was restarted&#xA;It began to shut down at +12m (08:12:00 UTC) and served again 1m03s later.&#xA;If a changed manifest caused it, set those flags before the first start. Otherwise check its liveness probe.</skipped>
    </testcase>
    <testcase classname="bootreport.findings" name="pace">
      <failure message="Nothing new appeared for 7m30s, between policy and shop">warning: Nothing new appeared for 7m30s, between policy and shop&#xA;From +2m30s (08:02:30 to 08:10:00 UTC) until Service shop/hook: 75% of the time to the last install. Image pulls, Jobs and rollouts do not show here.&#xA;See what the installer waited for after policy. Pull those images ahead, or start shop sooner if it does not depend on that. To name the installer&#39;s steps, give analyze the CI job&#39;s log too.&#xA;&#xA;notice: Nothing new appeared for 1m40s, in the middle of policy&#xA;From +50s (08:00:50 to 08:02:30 UTC) until Service policy/hook: 16% of the time to the last install. Image pulls, Jobs and rollouts do not show here.&#xA;See what policy waited for, such as a hook Job, a volume or an image.</failure>
    </testcase>
    <testcase classname="bootreport.findings" name="etcd">
      <failure message="etcd was unavailable for about 40s">critical: etcd was unavailable for about 40s&#xA;At +6m (08:06:00 to 08:06:40 UTC): 31 errors.&#xA;Read etcd&#39;s own log at that time for a restart, a lost leader or a full database, and check the network to it.&#xA;&#xA;warning: etcd stalled for 1.4s as policy added APIs&#xA;12 requests waited, the worst for 1.4s at +51s (08:00:51 to 08:00:52 UTC). Leases delayed: kube-system/kube-scheduler.&#xA;A burst of CRDs can do this: install large sets one after another, or give etcd a faster disk.</failure>
    </testcase>
    <testcase classname="bootreport.findings" name="coverage">
      <skipped message="This evidence cannot show it.">unseen: Whether uncalled webhooks work&#xA;Turn probes on.&#xA;&#xA;unseen: 1m of log, in 1 hole&#xA;The longest is at +15m (08:15:00 to 08:16:00 UTC), reason Rotated. Counts may be too low.&#xA;Raise the kubelet&#39;s containerLogMaxSize, or install the operator earlier.</skipped>
    </testcase>
  </testsuite>
</testsuites>
