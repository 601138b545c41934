# One job that runs for each tenant, in the tenant's own time zone.
# In this folder:
#
#   mkdir -p orders/acme orders/globex
#   sidereal run
#   sidereal trigger report:acme --wait    # in another terminal
#   sidereal pause report:globex
jobs:
  - name: report
    description: Count a tenant's order files
    # Each key of a trigger's data becomes a variable.
    command: |
      tenant=$SIDEREAL_DATA_TENANT
      count=$(ls "orders/$tenant" | wc -l)
      mkdir -p reports
      echo "$tenant has $count orders" > "reports/$tenant.txt"
    timeout: 10m
    # A trigger with its own data has its own health. So this applies to each
    # tenant, and one tenant's success does not hide another's failure.
    expect_success_within: 26h
    # To add a tenant, add a line. Tenants that are due together run one at a time.
    triggers:
      - {name: acme, cron: "0 6 * * *", timezone: Europe/Berlin, data: {tenant: acme}}
      - {name: globex, cron: "0 6 * * *", timezone: America/Chicago, data: {tenant: globex}}
