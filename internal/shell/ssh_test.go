package shell

import "testing"

func TestLeavesSSHCommandRunning(t *testing.T) {
	for script, want := range map[string]bool{
		`ssh db backup`:                               true,
		`/usr/bin/ssh -t db backup`:                   true,
		`ssh -i tt -lroot db ls -tt`:                  true,
		`ssh db <script`:                              true,
		`size=$(ssh "$HOST" du -s /srv)`:              true,
		`sudo -u app env A=1 timeout 1h ssh db sync`:  true,
		`flock -w 5 lock sshpass -f pw ssh db backup`: true,
		`ssh db backup --mode timeout`:                true,
		`ssh -tt a backup; ssh b backup`:              true,

		`ssh -tt db backup`:                       false,
		`ssh -qt -p 22 db -t backup`:              false,
		`ssh -o 'RequestTTY force' db backup`:     false,
		`ssh -oRequestTTY=force db backup`:        false,
		`ssh db timeout 50m pg_dump >dump`:        false,
		`ssh db 'cd /srv && sudo timeout 1h run'`: false,
		`ssh -NL 5432:localhost:5432 db`:          false,
		`ssh -O exit db`:                          false,
		`ssh -V`:                                  false,
		`rsync -e ssh files db:files`:             false,
		`sudo -n service ssh restart`:             false,
		`A=ssh; flock; sudo -u`:                   false,
	} {
		if got := Parse(script).LeavesSSHCommandRunning(); got != want {
			t.Errorf("%s: got %v, want %v", script, got, want)
		}
	}
}
