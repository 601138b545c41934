# What the pictures show. Its commands only act the part.
scheduler: {name: shop, node: web-1, timezone: UTC}
thread_pools:
  default: {size: 10}
  reports: {size: 2}
jobs:
  - name: charge-renewals
    group: billing
    description: Charge the subscriptions that renew today
    cron: "15 * * * *"
    timeout: 20m
    inputs: [customer]
    env: {GATEWAY: "https://pay.example.com/v2", BATCH: "500"}
    command: |
      echo "Charging renewals due by $SIDEREAL_SCHEDULED_AT"
      sleep 0.$(($$ % 3 + 1))
      if [ -e outage ]; then
        printf 'charging 10%%\rcharging 60%%\n'
        printf '\033[33mwarning\033[0m: the gateway is slow\n'
        echo "payment gateway answered 503 Service Unavailable" >&2
        exit 1
      fi
      echo '{"last_invoice": 48213}' > "$SIDEREAL_STATE_FILE"
  - {name: send-invoices, group: billing, description: Mail new invoices, cron: "0 6 * * mon-fri", command: "true"}
  - {name: backup, group: db, description: Dump the database to cold storage, cron: "0 3 * * *", expect_success_within: 1s, command: "true"}
  - {name: vacuum, group: db, cron: "30 4 * * sun", paused: true, command: "true"}
  - {name: revenue, group: reports, description: Revenue by region, pool: reports, cron: "0 */2 * * *", command: "echo Reading orders; sleep 600"}
  - {name: stock, group: reports, description: Stock levels by warehouse, pool: reports, cron: "0 7 * * *", command: sleep 600}
  - {name: churn, group: reports, pool: reports, cron: "0 0 8 L * ?", command: sleep 600}
  - {name: reindex, group: search, description: Index changed products, cron: "*/20 * * * *", command: "true"}
  - {name: expire-carts, group: shop, description: Release the stock held by old carts, cron: "5,35 * * * *", command: "true"}
  - {name: sync-rates, group: shop, description: Fetch exchange rates, cron: "45 * * * *", command: "true"}
