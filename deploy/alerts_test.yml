# promtool test rules alerts_test.yml
# Each test has GPUs or hosts that must raise an alert, and others that must not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="gpufacts", instance="a"}', values: 1 0x10}
      - {series: 'up{job="gpufacts", instance="b"}', values: 1x5 0 0 1x5}
      - {series: 'up{job="node", instance="a"}', values: 0x11}
    alert_rule_test:
      - alertname: GpuExporterDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, job: gpufacts, instance: a}
            exp_annotations: {summary: gpufacts on a does not answer}

  - interval: 1m
    input_series:
      - {series: 'gpufacts_gpu_up{instance="a", gpu="0"}', values: 1x40}
      - {series: 'gpufacts_gpu_up{instance="a", gpu="1"}', values: 1 0x39}
      - {series: 'gpufacts_health_status{instance="a", gpu="1", check="response"}', values: 0 2x39}
      - {series: 'gpufacts_health_status{instance="a", gpu="0", check="ecc.errors"}', values: 0 2x39}
      - {series: 'gpufacts_health_status{instance="a", gpu="0", check="pcie.width"}', values: 1x40}
      - {series: 'gpufacts_health_status{instance="a", gpu="0", check="temperature"}', values: 0x30 1x9}
      - {series: 'gpufacts_health_status{instance="a", check="rdma.ports"}', values: 0 2x39}
      - {series: 'gpufacts_health_status{instance="a", check="host.memory"}', values: 1x40}
    alert_rule_test:
      - alertname: GpuNotAnswering
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, gpu: "1"}
            exp_annotations: {summary: "GPU 1 on a is lost, hung or denied"}
      - alertname: GpuCheckFails
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, gpu: "0", check: ecc.errors}
            exp_annotations: {summary: "GPU 0 on a fails ecc.errors: run gpufacts check"}
      - alertname: GpuCheckWarns
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, gpu: "0", check: pcie.width}
            exp_annotations: {summary: "GPU 0 on a warns of pcie.width: run gpufacts check"}
      - alertname: HostCheckFails
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, check: rdma.ports}
            exp_annotations: {summary: "a fails rdma.ports: run gpufacts check"}
      - alertname: HostCheckWarns
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, check: host.memory}
            exp_annotations: {summary: "a warns of host.memory: run gpufacts check"}

  # Host a loses its only GPU, b is healthy, and c is switched off.
  - interval: 1m
    input_series:
      - {series: 'gpufacts_build_info{instance="a"}', values: 1x30}
      - {series: 'gpufacts_gpu_up{instance="a", gpu="0"}', values: 1x10 stale}
      - {series: 'gpufacts_build_info{instance="b"}', values: 1x30}
      - {series: 'gpufacts_gpu_up{instance="b", gpu="0"}', values: 1x30}
      - {series: 'gpufacts_build_info{instance="c"}', values: 1x10 stale}
      - {series: 'gpufacts_gpu_up{instance="c", gpu="0"}', values: 1x10 stale}
    alert_rule_test:
      - alertname: GpuMissing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "a has 0 GPUs, and had more within the last day"}

  # An old error, a first one, and a repeat.
  - interval: 1m
    input_series:
      - {series: 'gpufacts_xid_errors_total{instance="a", gpu="0", code="13"}', values: 1x40}
      - {series: 'gpufacts_xid_errors_total{instance="a", gpu="0", code="79"}', values: _x20 1x20}
      - {series: 'gpufacts_xid_errors_total{instance="a", gpu="0", code="31"}', values: 1x20 2x19}
    alert_rule_test:
      - alertname: GpuXid
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, gpu: "0", code: "79"}
            exp_annotations: {summary: GPU 0 on a reported Xid 79}
          - exp_labels: {severity: info, instance: a, gpu: "0", code: "31"}
            exp_annotations: {summary: GPU 0 on a reported Xid 31}
      - {alertname: GpuXid, eval_time: 35m, exp_alerts: []}

  - interval: 1m
    input_series:
      - {series: 'gpufacts_throttled_seconds_total{instance="a", gpu="0", reason="thermal"}', values: 0+30x40}
      - {series: 'gpufacts_throttled_seconds_total{instance="a", gpu="1", reason="thermal"}', values: 0+1x40}
      - {series: 'gpufacts_throttled_seconds_total{instance="a", gpu="1", reason="power"}', values: 0+60x40}
      - {series: 'gpufacts_utilization_gpu_ratio{instance="a", gpu="0"}', values: 1x40}
      - {series: 'gpufacts_activity_sm_seconds_total{instance="a", gpu="0"}', values: 0+55x40}
      - {series: 'gpufacts_utilization_gpu_ratio{instance="a", gpu="1"}', values: 1x40}
      - {series: 'gpufacts_activity_sm_seconds_total{instance="a", gpu="1"}', values: 0+1x40}
      - {series: 'gpufacts_utilization_gpu_ratio{instance="a", gpu="2"}', values: 0x40}
      - {series: 'gpufacts_activity_sm_seconds_total{instance="a", gpu="2"}', values: 0x40}
    alert_rule_test:
      - alertname: GpuThrottledByHeat
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, gpu: "0", reason: thermal}
            exp_annotations: {summary: Heat slows GPU 0 on a for over a tenth of the time}
      - alertname: GpuBusyButIdle
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, gpu: "1"}
            exp_annotations: {summary: "GPU 1 on a looks busy, but its SMs idle: a job may be stuck"}

  # GPU 1 works for a while in between, and GPU 2 in bursts that no scrape sees.
  - interval: 1m
    input_series:
      - {series: 'gpufacts_availability{instance="a", gpu="0", state="held"}', values: 1x70}
      - {series: 'gpufacts_availability{instance="a", gpu="1", state="held"}', values: 1x30 0x2 1x40}
      - {series: 'gpufacts_availability{instance="a", gpu="2", state="held"}', values: 1x70}
      - {series: 'gpufacts_owner_idle_seconds{instance="a", gpu="2", user="ada"}', values: 40x70}
      - {series: 'gpufacts_availability{instance="a", gpu="3", state="free"}', values: 1x70}
      - {series: 'gpufacts_availability{instance="a", gpu="4", state="held"}', values: 1x70}
      - {series: 'gpufacts_mig_availability{instance="a", gpu="4", mig="2", state="held"}', values: 1x70}
    alert_rule_test:
      - {alertname: GpuHeldIdle, eval_time: 50m, exp_alerts: []}
      - alertname: GpuHeldIdle
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, gpu: "0", state: held}
            exp_annotations: {summary: GPU 0 on a has been held without work for an hour}
          - exp_labels: {severity: info, instance: a, gpu: "4", mig: "2", state: held}
            exp_annotations: {summary: GPU 4 MIG 2 on a has been held without work for an hour}
