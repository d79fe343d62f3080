<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="bootreport" tests="7" failures="0" skipped="4">
    <testcase classname="bootreport.conditions" name="Ready">
      <system-out>Ready: no webhook gap or etcd trouble seen</system-out>
    </testcase>
    <testcase classname="bootreport.findings" name="workloads"></testcase>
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
    <testcase classname="bootreport.findings" name="coverage"></testcase>
    <system-out>Where the time went: 4m&#xA;10s (4%) missing object: CustomResourceDefinition/Widget.example.com&#xA;  it was not served&#xA;  Saves 1m. Add the Kustomization that brings CustomResourceDefinition/Widget.example.com to the dependsOn of Kustomization/flux-system/base.&#xA;50s (21%) Flux&#39;s retryInterval: Kustomization/flux-system/base&#xA;  it slept for 1m after Widget.example.com was not served&#xA;  Saves 50s. Set spec.retryInterval: 5s on Kustomization/flux-system/base.&#xA;44s (18%) Flux&#39;s dependency poll&#xA;  27s base was ready, but Flux checks db&#39;s dependencies only every 30s&#xA;  17s db was ready, but Flux checks web&#39;s dependencies only every 30s&#xA;  Saves 44s. Add --requeue-dependency=2s to the arguments of kustomize-controller.&#xA;1m08s (28%) Job/shop/migrate&#xA;  Saves 32s. Shorten Job/shop/migrate, or let the install go on while it runs.&#xA;25s (10%) idle in “sleep”&#xA;  Saves up to 25s. Replace the sleep with a wait for what the next step needs, such as kubectl wait.&#xA;8s (3%) missing object: Secret/shop/web-tls&#xA;  Saves up to 16s. Create Secret/shop/web-tls before Deployment/shop/web.&#xA;7s (3%) running, but not ready: Deployment/shop/web&#xA;  (inferred: the installer waited for this)&#xA;  Saves up to 7s. See in the log of Deployment/shop/web what it does before it is ready.&#xA;20s (8%) source: GitRepository/flux-system/shop&#xA;  the server answered 503&#xA;  Removing it saves nothing: another wait would take its place.&#xA;8s (3%) the kubelet&#39;s retry: Deployment/shop/web&#xA;  the Secret was there, but the kubelet had not tried again&#xA;  It has no setting, and goes away with the wait before it.&#xA;Each saving is for one fix alone, and allows for parallel work and retries. “Up to” is an upper bound: the evidence does not show all that the install waited for.</system-out>
  </testsuite>
</testsuites>
