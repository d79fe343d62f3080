<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="bootreport" tests="14" failures="5" skipped="8">
    <testcase classname="bootreport.stuck" name="Kustomization/flux-system/auth">
      <failure message="Kustomization/flux-system/auth: 3 Kustomizations wait for each other">Since 08:01:00 UTC. The deadlock:&#xA;┌→ Kustomization/flux-system/auth&#xA;│  waits for Kustomization/flux-system/users&#xA;│  waits for Kustomization/flux-system/gateway&#xA;└─ waits for Kustomization/flux-system/auth&#xA;It also blocks Kustomization/flux-system/portal.&#xA;Break the loop: remove one of these waits, or apply what is needed in an earlier step.</failure>
    </testcase>
    <testcase classname="bootreport.stuck" name="HelmRelease/billing/ledger">
      <failure message="HelmRelease/billing/ledger: it has given up after 1 attempt, and its cause has gone">Since 08:06:00 UTC. It blocks:&#xA;└ Kustomization/flux-system/billing&#xA;Make it try again.&#xA;flux reconcile helmrelease ledger --reset --namespace=billing</failure>
    </testcase>
    <testcase classname="bootreport.conditions" name="Ready">
      <failure message="Stuck on Kustomization/flux-system/auth and 1 other root"></failure>
    </testcase>
    <testcase classname="bootreport.conditions" name="LogsAvailable">
      <skipped message="The control plane&#39;s logs are not in this evidence."></skipped>
    </testcase>
    <testcase classname="bootreport.conditions" name="ComponentsInstalled">
      <system-out>The spec expects no component.</system-out>
    </testcase>
    <testcase classname="bootreport.conditions" name="WebhooksReady">
      <skipped message="The control plane&#39;s logs are not in this evidence."></skipped>
    </testcase>
    <testcase classname="bootreport.conditions" name="InstallsHealthy">
      <failure message="Kustomization/flux-system/auth: 3 Kustomizations wait for each other."></failure>
    </testcase>
    <testcase classname="bootreport.conditions" name="EtcdHealthy">
      <skipped message="The control plane&#39;s logs are not in this evidence."></skipped>
    </testcase>
    <testcase classname="bootreport.findings" name="workloads">
      <failure message="Job/billing/seed is blocked: it has failed">warning: Job/billing/seed is blocked: it has failed&#xA;Read the log of the Job&#39;s pod.</failure>
    </testcase>
    <testcase classname="bootreport.findings" name="webhooks">
      <skipped message="This evidence cannot show it."></skipped>
    </testcase>
    <testcase classname="bootreport.findings" name="apiserver">
      <skipped message="This evidence cannot show it."></skipped>
    </testcase>
    <testcase classname="bootreport.findings" name="pace">
      <skipped message="This evidence cannot show it."></skipped>
    </testcase>
    <testcase classname="bootreport.findings" name="etcd">
      <skipped message="This evidence cannot show it."></skipped>
    </testcase>
    <testcase classname="bootreport.findings" name="coverage">
      <skipped message="This evidence cannot show it.">unseen: Failed webhook calls, and etcd&#xA;Objects do not show them.&#xA;If you can get kube-apiserver&#39;s log or the audit log, analyze that too.</skipped>
    </testcase>
  </testsuite>
</testsuites>
