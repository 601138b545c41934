# Jobs that run one after another, with a cleanup job for failures.
# In this folder:
#
#   printf 'tea\njam\ntea\n' > source.txt
#   sidereal run
#   sidereal trigger extract    # in another terminal
#   sidereal runs
#
# A job that runs after another gets the same scheduled time. So these jobs can
# use it to name a working folder, and two pipelines never share files.
jobs:
  - name: extract
    cron: "0 2 * * *"
    command: |
      mkdir -p "work/$SIDEREAL_SCHEDULED_AT"
      cp source.txt "work/$SIDEREAL_SCHEDULED_AT/raw.txt"

  - name: transform
    after: extract
    command: |
      cd "work/$SIDEREAL_SCHEDULED_AT"
      sort -u raw.txt > clean.txt

  - name: publish
    after: transform
    command: |
      mv "work/$SIDEREAL_SCHEDULED_AT/clean.txt" published.txt
      rm -r "work/$SIDEREAL_SCHEDULED_AT"

  # This runs when any one of the three steps ends without success.
  - name: clean-up
    after:
      - {job: extract, status: [failed, cancelled, interrupted]}
      - {job: transform, status: [failed, cancelled, interrupted]}
      - {job: publish, status: [failed, cancelled, interrupted]}
    command: rm -rf "work/$SIDEREAL_SCHEDULED_AT"
