# A reminder that an application queues for each unpaid order, and cancels when
# the order is paid. app.sh shows the application's calls. It needs curl.
# In this folder:
#
#   sidereal run
#   sh app.sh remind 42 2030-03-04T09:00:00Z    # in another terminal
#   sidereal runs remind --status queued
#   sh app.sh cancel 42
jobs:
  # This job has no trigger, so it runs only when it is requested.
  - name: remind
    description: Remind a customer of an unpaid order
    # The names of the values that a caller may pass.
    inputs: [order]
    # Replace this with the command that sends your reminder.
    command: echo "Order $SIDEREAL_INPUT_ORDER is unpaid" >> reminders.log
    # Reminders are independent, so one that is retrying must not delay the rest.
    overlap: allow
    retry: {attempts: 5, delay: 1m}
