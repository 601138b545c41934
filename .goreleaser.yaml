version: 2
project_name: sidereal
dist: packaging/dist

before:
  hooks: [packaging/make-extras]

builds:
  - goos: [linux, darwin]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    # Go stamps in the tag and the commit, for every part of the program to read.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files:
      - LICENSE
      - README*
      - {src: packaging/extras/THIRD-PARTY-NOTICES, strip_parent: true}
      - {src: packaging/extras/completions/*, dst: completions}
      - {src: packaging/extras/man/*, dst: man}
      - {src: examples/deploy/systemd/*, dst: systemd}

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    description: A job scheduler that accounts for every scheduled time
    homepage: https://github.com/sidereal-scheduler/sidereal
    maintainer: The Sidereal project
    license: Apache-2.0
    section: admin
    recommends: [ca-certificates, tzdata]
    scripts: {postinstall: packaging/postinstall}
    contents:
      - {src: examples/deploy/systemd/jobs.yaml, dst: /etc/sidereal/jobs.yaml, type: config|noreplace}
      - {src: examples/deploy/systemd/sidereal.service, dst: /usr/lib/systemd/system/sidereal.service}
      - {src: examples/deploy/systemd/sysusers.conf, dst: /usr/lib/sysusers.d/sidereal.conf}
      - {src: packaging/extras/man/*, dst: /usr/share/man/man1/}
      - {src: packaging/extras/completions/sidereal.bash, dst: /usr/share/bash-completion/completions/sidereal}
      - {src: packaging/extras/completions/sidereal.fish, dst: /usr/share/fish/vendor_completions.d/sidereal.fish}
      - {src: packaging/extras/completions/sidereal.zsh, dst: /usr/share/zsh/vendor-completions/_sidereal, packager: deb}
      - {src: packaging/extras/completions/sidereal.zsh, dst: /usr/share/zsh/site-functions/_sidereal, packager: rpm}
      - {src: packaging/extras/THIRD-PARTY-NOTICES, dst: /usr/share/doc/sidereal/THIRD-PARTY-NOTICES}
      - {src: LICENSE, dst: /usr/share/doc/sidereal/copyright}

checksum:
  name_template: checksums.txt

release:
  github: {owner: sidereal-scheduler, name: sidereal}
  draft: true
