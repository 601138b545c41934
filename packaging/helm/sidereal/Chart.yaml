apiVersion: v2
name: sidereal
description: A job scheduler that accounts for every scheduled time
type: application
home: https://github.com/sidereal-scheduler/sidereal
kubeVersion: ">=1.27.0-0"
# The release workflow sets both versions from the tag.
version: 0.0.0
appVersion: latest
