# Example alert rules for Prometheus. They expect the node to be scraped as the job "bnw".
groups:
  - name: bnw
    rules:
      - alert: BnwDown
        expr: up{job="bnw"} == 0
        for: 2m
        annotations:
          summary: "{{ $labels.instance }} does not answer, cannot read its database, or refuses the token."
      - alert: BnwProblem
        # Each web process reports the whole node, so take one of them and never the sum.
        expr: max by (code, service) (bnw_problems) > 0
        for: 2m
        annotations:
          summary: "{{ $labels.code }} {{ $labels.service }}. Run `bnw node status` for the remedy."
      - alert: BnwManyErrors
        expr: >
          sum by (service) (max by (service, outcome) (bnw_recent_calls{outcome=~"failed|api_error"}))
          / (sum by (service) (max by (service, outcome) (bnw_recent_calls)) >= 20) > 0.2
        for: 10m
        annotations:
          summary: "{{ $value | humanizePercentage }} of the recent calls to {{ $labels.service }} went wrong."
      - alert: BnwApprovalsWait
        expr: max(bnw_pending{waiting_for="provider"}) > 0
        for: 1h
        annotations:
          summary: "For an hour there have been calls that wait for approval. Run `bnw provider queue`."
