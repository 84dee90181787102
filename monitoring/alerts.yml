# Alerts for FerryMQ. The scrape job of each group of brokers that share a store is expected to
# have a name that starts with "ferrymq". See docs/monitoring.md.
groups:
  - name: ferrymq
    rules:
      - alert: FerryMQDown
        expr: up{job=~"ferrymq.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Check that it runs, and Prometheus's login."

      - alert: FerryMQNoneActive
        expr: max by (job) (ferrymq_active) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No broker of {{ $labels.job }} serves clients. /readyz gives the reason."

      - alert: FerryMQProducersBlocked
        expr: ferrymq_blocked_producers > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Sends to {{ $labels.instance }} find no room. Its log names the limit."

      - alert: FerryMQStoreFull
        expr: ferrymq_store_full == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "A store of {{ $labels.instance }} is full. Consume messages, or make room."

      - alert: FerryMQStoreFilling
        expr: >-
          ferrymq_store_used_bytes / ferrymq_store_limit_bytes > 0.85
          or ferrymq_temporary_store_used_bytes / ferrymq_temporary_store_limit_bytes > 0.85
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A store of {{ $labels.instance }} is at {{ $value | humanizePercentage }} of its limit."

      - alert: FerryMQDiskFilling
        expr: ferrymq_disk_used_ratio > 0.85
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The disk of {{ $labels.instance }} is {{ $value | humanizePercentage }} full."

      # Its cause may change while it stays stuck, which must not start the wait again.
      - alert: FerryMQQueueStuck
        expr: ferrymq_queue_stuck == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.queue }} is stuck. `ferrymq why` says what holds it back."

      - alert: FerryMQQueueBehind
        expr: >-
          ferrymq_queue_oldest_message_age_seconds > 900
          unless ferrymq_queue_holds_dead_letters == 1
          unless ferrymq_queue_stuck == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A message in {{ $labels.queue }} has waited for over 15 minutes. Add consumers."

      - alert: FerryMQDeadLetters
        expr: increase(ferrymq_dead_lettered_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has given messages up. The console groups them by cause."

      - alert: FerryMQLoginsRefused
        expr: increase(ferrymq_logins_refused_total[5m]) > 20
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps refusing logins. Its log says whose."

      - alert: FerryMQReloadFailed
        expr: increase(ferrymq_reloads_failed_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} could not reload its configuration. Run `ferrymq check`."

      - alert: FerryMQPluginFailing
        expr: increase(ferrymq_plugin_failures_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "The plugin {{ $labels.plugin }} fails on {{ $labels.instance }}. The log has the cause."
