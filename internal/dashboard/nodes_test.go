package dashboard_test

import (
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

func TestAClustersNodesAreListed(t *testing.T) {
	b := launch(t)
	store := "store: {type: postgres, url: '" + pgtest.Start(t).NewDatabase(t).URL() + "'}\njobs: []\n"
	start(t, store+"scheduler: {name: billing, node: web-1}")
	b.signIn(start(t, store+"scheduler: {name: billing, node: web-2}"))
	b.see("[aria-label=Nodes]", "web-1", "Leader", "File differs", "web-2")
}
