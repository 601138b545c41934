# Jobs that run only on business days. In this folder:
#
#   sidereal next --from 2027-03-25    # shows how Easter affects them
#   sidereal run
scheduler:
  timezone: Europe/Berlin

calendars:
  # A calendar lists the times at which jobs must not run.
  closed:
    weekdays: [sat, sun]
    holidays: DE-BY           # Public holidays in Bavaria.
    annual: [12-24, 12-31]    # The company's own days off.

jobs:
  - name: daily-report
    description: Runs at 08:00 on every business day
    command: echo "Report for $SIDEREAL_SCHEDULED_AT"
    cron: "0 8 * * *"
    exclude: closed

  - name: invoices
    description: Runs on the first business day of each month
    command: echo "Invoices for $SIDEREAL_SCHEDULED_AT"
    cron: "0 9 1 * *"
    exclude: closed
    on_excluded: later      # If the 1st is closed, use the next open day.

  - name: payroll
    description: Runs on the last business day of each month
    command: echo "Payroll for $SIDEREAL_SCHEDULED_AT"
    cron: "0 17 L * *"      # L is the last day of the month.
    exclude: closed
    on_excluded: earlier    # If that day is closed, use the previous open day.
    misfire: fire-all       # After an outage, run every month that is overdue.
