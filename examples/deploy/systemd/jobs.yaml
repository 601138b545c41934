# Every .yaml file in this folder is read, and an edit takes effect when you save it.
# To find mistakes: sidereal check -f /etc/sidereal
#
# jobs:
#   - name: backup
#     command: /usr/local/bin/backup
#     cron: "0 3 * * *"
jobs: []
