# An inbox folder: each CSV file that arrives is checked, and moved to
# accepted/ or rejected/. In this folder:
#
#   sidereal run
#   printf 'item,count\ntea,2\n' > inbox/monday.csv    # in another terminal
jobs:
  - name: intake
    description: Accept a file if every row has as many columns as the header
    # The job runs once for each file, even if it arrived while the scheduler was down.
    watch: inbox/*.csv
    # Wait until the file has been unchanged for this long.
    settle: 1s
    # Process several files at once, up to the pool's size.
    overlap: allow
    recover: true
    # The file's path is in a variable, so any name is safe as long as it is quoted.
    command: |
      file=$SIDEREAL_WATCH_FILE
      # A run that is recovering may have moved its file already.
      [ -e "$file" ] || exit 0
      # Add the run's id, in case two files arrive with the same name.
      name=$SIDEREAL_RUN-${file##*/}
      mkdir -p accepted rejected
      if awk -F, 'NR == 1 { n = NF } NF != n { print "line " NR " has " NF " columns, not " n; exit 1 }' < "$file"; then
        mv "$file" "accepted/$name"
      else
        mv "$file" "rejected/$name"
        exit 1
      fi
