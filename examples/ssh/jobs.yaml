# Run a command on another machine, and end it there if the run times out or is cancelled.
# The server needs flock, and the account's shell must be sh, bash or similar. In this folder:
#
#   ssh-keygen -t ed25519 -N '' -f id_ed25519    # add id_ed25519.pub to the account's authorized_keys
#   ssh-keyscan app.example.com > known_hosts    # compare the keys with the server's own
#   export SIDEREAL_VAR_SERVER=deploy@app.example.com SIDEREAL_VAR_APP_DIR=/srv/app
#   sidereal try reindex
#   sidereal run
vars:
  server: deploy@app.example.com # or ssh://USER@HOST:PORT
  app_dir: /srv/app
jobs:
  - name: reindex
    cron: "0 2 * * *"
    timeout: 1h
    retry: {attempts: 3, delay: 1m}
    command:
      - ssh
      # With a terminal, the remote shell gets SIGHUP when the connection closes.
      - -tt
      # Use this folder's key and known hosts, and no ssh config file.
      - -Fnone
      - -oIdentityFile=id_ed25519
      - -oIdentitiesOnly=yes
      - -oUserKnownHostsFile=known_hosts
      # Fail instead of asking for a password, or waiting for a server that does not answer.
      - -oBatchMode=yes
      - -oConnectTimeout=30
      - -oServerAliveInterval=15
      # Otherwise "Connection closed" is the last line of output, and the run's error quotes it.
      - -oLogLevel=ERROR
      - ${var:server}
      - |
        cd "${var:app_dir}" || exit
        # On a terminal, lines would end in CRLF, and some programs would start a pager.
        stty -opost
        export TERM=dumb PAGER=cat
        # Wait until every process of the previous attempt has exited.
        exec 9>>.reindex.lock
        flock -n 9 || { echo "waiting for the previous attempt to end"; flock 9; } || exit
        # On SIGHUP, send SIGTERM to the process group, and SIGKILL 4 seconds later.
        trap 'trap "" HUP TERM; kill -TERM 0; sleep 4; kill -KILL 0' HUP
        # The shell runs a trap during wait, but not during a foreground command.
        ./reindex &
        wait $!
