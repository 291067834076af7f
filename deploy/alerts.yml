# Alerts for `gpufacts serve`. Name this file under rule_files in prometheus.yml, and call the scrape job "gpufacts".
groups:
  - name: gpufacts
    rules:
      - alert: GpuExporterDown
        expr: up{job="gpufacts"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "gpufacts on {{ $labels.instance }} does not answer"

      - alert: GpuNotAnswering
        expr: gpufacts_gpu_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} is lost, hung or denied"

      # A GPU that fell off the bus before gpufacts started has no series at all.
      - alert: GpuMissing
        expr: |
          (count by (job, instance) (gpufacts_gpu_up) or 0 * count by (job, instance) (gpufacts_build_info))
            < max_over_time((count by (job, instance) (gpufacts_gpu_up))[1d:5m])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value }} GPUs, and had more within the last day"

      # The check "response" is left out, because GpuNotAnswering covers it.
      - alert: GpuCheckFails
        expr: gpufacts_health_status{gpu!="", check!="response"} == 2
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} fails {{ $labels.check }}: run gpufacts check"

      - alert: GpuCheckWarns
        expr: gpufacts_health_status{gpu!=""} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} warns of {{ $labels.check }}: run gpufacts check"

      - alert: HostCheckFails
        expr: gpufacts_health_status{gpu=""} == 2
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails {{ $labels.check }}: run gpufacts check"

      - alert: HostCheckWarns
        expr: gpufacts_health_status{gpu=""} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} warns of {{ $labels.check }}: run gpufacts check"

      # A code's series begins with its first error, which increase() alone would miss.
      # Serious codes also fail the check "xid".
      - alert: GpuXid
        expr: |
          increase(gpufacts_xid_errors_total[10m]) > 0
            or (gpufacts_xid_errors_total unless last_over_time(gpufacts_xid_errors_total[1h] offset 10m))
        labels: {severity: info}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} reported Xid {{ $labels.code }}"

      - alert: GpuThrottledByHeat
        expr: rate(gpufacts_throttled_seconds_total{reason="thermal"}[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Heat slows GPU {{ $labels.gpu }} on {{ $labels.instance }} for over a tenth of the time"

      - alert: GpuBusyButIdle
        expr: |
          avg_over_time(gpufacts_utilization_gpu_ratio[10m]) > 0.9
            and rate(gpufacts_activity_sm_seconds_total[10m]) < 0.05
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} looks busy, but its SMs idle: a job may be stuck"

      # With --owners, work done between two scrapes also keeps this alert from firing.
      - alert: GpuHeldIdle
        expr: |
          (gpufacts_mig_availability{state="held"} == 1 or on (instance, gpu) gpufacts_availability{state="held"} == 1)
            unless on (instance, gpu, mig) gpufacts_owner_idle_seconds < 300
        for: 1h
        labels: {severity: info}
        annotations:
          summary: >-
            GPU {{ $labels.gpu }}{{ with $labels.mig }} MIG {{ . }}{{ end }} on {{ $labels.instance }} has been held
            without work for an hour
