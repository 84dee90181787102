# promtool test rules alerts.test.yml
# Each alert fires for the instance or queue "bad", and for no other.
rule_files: [alerts.yml]
tests:
  - name: Down
    interval: 1m
    input_series:
      - { series: 'up{job="ferrymq",instance="bad"}', values: 0x20 }
      - { series: 'up{job="ferrymq",instance="restarted"}', values: 1x18 0 0 }
      - { series: 'up{job="other",instance="other"}', values: 0x20 }
    alert_rule_test:
      - alertname: FerryMQDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, job: ferrymq, instance: bad }
            exp_annotations:
              summary: "bad cannot be scraped. Check that it runs, and Prometheus's login."

  - name: NoneActive
    interval: 1m
    input_series:
      - { series: 'ferrymq_active{job="bad",instance="a"}', values: 0x20 }
      - { series: 'ferrymq_active{job="good",instance="b"}', values: 1x20 }
      - { series: 'ferrymq_active{job="good",instance="standby"}', values: 0x20 }
    alert_rule_test:
      - alertname: FerryMQNoneActive
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, job: bad }
            exp_annotations:
              summary: "No broker of bad serves clients. /readyz gives the reason."

  - name: ProducersBlocked
    interval: 1m
    input_series:
      - { series: 'ferrymq_blocked_producers{instance="bad"}', values: 2x20 }
      - { series: 'ferrymq_blocked_producers{instance="good"}', values: 0x19 1 }
    alert_rule_test:
      - alertname: FerryMQProducersBlocked
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, instance: bad }
            exp_annotations:
              summary: "Sends to bad find no room. Its log names the limit."

  - name: StoreFull
    interval: 1m
    input_series:
      - { series: 'ferrymq_store_full{instance="bad"}', values: 1x20 }
      - { series: 'ferrymq_store_full{instance="good"}', values: 0x20 }
    alert_rule_test:
      - alertname: FerryMQStoreFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, instance: bad }
            exp_annotations:
              summary: "A store of bad is full. Consume messages, or make room."

  - name: StoreFilling
    interval: 1m
    input_series:
      - { series: 'ferrymq_store_used_bytes{instance="bad"}', values: 10x20 }
      - { series: 'ferrymq_store_used_bytes{instance="good"}', values: 80x20 }
      - { series: 'ferrymq_store_limit_bytes{instance="bad"}', values: 100x20 }
      - { series: 'ferrymq_store_limit_bytes{instance="good"}', values: 100x20 }
      - { series: 'ferrymq_temporary_store_used_bytes{instance="bad"}', values: 90x20 }
      - { series: 'ferrymq_temporary_store_used_bytes{instance="good"}', values: 0x20 }
      - { series: 'ferrymq_temporary_store_limit_bytes{instance="bad"}', values: 100x20 }
      - { series: 'ferrymq_temporary_store_limit_bytes{instance="good"}', values: 100x20 }
    alert_rule_test:
      - alertname: FerryMQStoreFilling
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: "A store of bad is at 90% of its limit."

  - name: DiskFilling
    interval: 1m
    input_series:
      - { series: 'ferrymq_disk_used_ratio{instance="bad"}', values: 0.9x20 }
      - { series: 'ferrymq_disk_used_ratio{instance="good"}', values: 0.8x20 }
    alert_rule_test:
      - alertname: FerryMQDiskFilling
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: "The disk of bad is 90% full."

  - name: QueueStuck
    interval: 1m
    input_series:
      - { series: 'ferrymq_queue_stuck{queue="bad"}', values: 1x20 }
      - { series: 'ferrymq_queue_stuck{queue="good"}', values: 0x14 1x5 }
    alert_rule_test:
      - alertname: FerryMQQueueStuck
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, queue: bad }
            exp_annotations:
              summary: "bad is stuck. `ferrymq why` says what holds it back."

  - name: QueueBehind
    interval: 1m
    input_series:
      - { series: 'ferrymq_queue_oldest_message_age_seconds{queue="bad"}', values: 1000x20 }
      - { series: 'ferrymq_queue_oldest_message_age_seconds{queue="good"}', values: 60x20 }
      - { series: 'ferrymq_queue_oldest_message_age_seconds{queue="DLQ"}', values: 1000x20 }
      - { series: 'ferrymq_queue_holds_dead_letters{queue="DLQ"}', values: 1x20 }
      - { series: 'ferrymq_queue_oldest_message_age_seconds{queue="stuck"}', values: 1000x20 }
      - { series: 'ferrymq_queue_stuck{queue="stuck"}', values: 1x20 }
    alert_rule_test:
      - alertname: FerryMQQueueBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, queue: bad }
            exp_annotations:
              summary: "A message in bad has waited for over 15 minutes. Add consumers."

  - name: DeadLetters
    interval: 1m
    input_series:
      - { series: 'ferrymq_dead_lettered_total{instance="bad"}', values: 0x15 1x4 }
      - { series: 'ferrymq_dead_lettered_total{instance="good"}', values: 7x15 0x4 }
    alert_rule_test:
      - alertname: FerryMQDeadLetters
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: "bad has given messages up. The console groups them by cause."

  - name: LoginsRefused
    interval: 1m
    input_series:
      - { series: 'ferrymq_logins_refused_total{instance="bad"}', values: 0+10x20 }
      - { series: 'ferrymq_logins_refused_total{instance="good"}', values: 0+1x20 }
    alert_rule_test:
      - alertname: FerryMQLoginsRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: "bad keeps refusing logins. Its log says whose."

  - name: ReloadFailed
    interval: 1m
    input_series:
      - { series: 'ferrymq_reloads_failed_total{instance="bad"}', values: 0x15 1x4 }
      - { series: 'ferrymq_reloads_failed_total{instance="good"}', values: 1x20 }
    alert_rule_test:
      - alertname: FerryMQReloadFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: "bad could not reload its configuration. Run `ferrymq check`."

  - name: PluginFailing
    interval: 1m
    input_series:
      - { series: 'ferrymq_plugin_failures_total{instance="bad",plugin="guard"}', values: 0+1x20 }
      - { series: 'ferrymq_plugin_failures_total{instance="good",plugin="guard"}', values: 3x20 }
    alert_rule_test:
      - alertname: FerryMQPluginFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad, plugin: guard }
            exp_annotations:
              summary: "The plugin guard fails on bad. The log has the cause."
