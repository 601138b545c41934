# An email when any job starts to fail, and another when it works again.
# In this folder:
#
#   export SMTP=localhost:25
#   sidereal try email --event job.failing    # sends a sample
#   sidereal run
jobs:
  - name: disk-space
    description: Fail if the disk is at least 90% full
    every: 10m
    data: {limit: 90}
    command: |
      used=$(df -P . | awk 'NR == 2 { print $5 + 0 }')
      echo "the disk is $used% full"
      test "$used" -lt "$SIDEREAL_DATA_LIMIT"

listeners:
  - name: email
    plugin: mail
    data:
      server: "${env:SMTP}"
      # This is for a mail relay on the same machine. For a remote server,
      # remove this line, and add username and password.
      tls: none
      from: Sidereal <jobs@example.com>
      to: ops@example.com
