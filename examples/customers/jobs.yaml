# A report that each customer gets on their own schedule. The job is in this
# file. The schedules belong to the application, which is main.go. In this folder:
#
#   sidereal run
#   go run . customers.csv    # in another terminal
#   sidereal triggers
#   sidereal trigger report:customer/1002 --wait
#
# Then edit customers.csv, and run the application again.
jobs:
  # This job has no trigger here. The application adds one for each customer.
  - name: report
    description: Send a customer their report
    inputs: [customer]
    # Each customer has their own overlap, state and health.
    partition_by: customer
    # Replace this with the command that sends your report.
    command: echo "The report for customer $SIDEREAL_INPUT_CUSTOMER"
    retry: {attempts: 3, delay: 1m}
