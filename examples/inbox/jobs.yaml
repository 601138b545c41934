# An inbox folder: each CSV file that arrives is checked, and filed under
# accepted/ or rejected/. In this folder:
#
#   sidereal run
#   printf 'item,count\ntea,2\n' > inbox/monday.csv    # in another terminal
jobs:
  - name: intake
    description: File each delivery by whether all its rows have the header's columns
    # Once for each file, also one that came while the scheduler was down.
    watch: inbox/*.csv
    # A file is left alone until it has not changed for this long.
    settle: 1s
    # Several files at once, up to the pool's size.
    overlap: allow
    recover: true
    # The name comes in a variable, so any name is safe as long as it is quoted.
    command: |
      file=$SIDEREAL_WATCH_FILE
      # A run that is recovering may have moved its file already.
      [ -e "$file" ] || exit 0
      # The run's id keeps two deliveries of one name apart.
      name=$SIDEREAL_RUN-${file##*/}
      mkdir -p accepted rejected
      if awk -F, 'NR == 1 { n = NF } NF != n { print "line " NR " has " NF " columns, not " n; exit 1 }' < "$file"; then
        mv "$file" "accepted/$name"
      else
        mv "$file" "rejected/$name"
        exit 1
      fi
