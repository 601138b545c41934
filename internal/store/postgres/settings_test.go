package postgres

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/clustertest"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
	"github.com/sidereal-scheduler/sidereal/internal/store/storetest"
)

// unusualSettings change how a server reads statements or writes values.
var unusualSettings = map[string]string{
	"array_nulls":                    "off",
	"backslash_quote":                "off",
	"bytea_output":                   "escape",
	"client_encoding":                "SJIS",
	"client_min_messages":            "debug1",
	"DateStyle":                      "SQL, DMY",
	"default_transaction_deferrable": "on",
	"default_transaction_isolation":  "serializable",
	"extra_float_digits":             "-15",
	"IntervalStyle":                  "sql_standard",
	"plpgsql.extra_errors":           "all",
	"quote_all_identifiers":          "on",
	"row_security":                   "off",
	"search_path":                    "nowhere",
	"standard_conforming_strings":    "off",
	"TimeZone":                       "Asia/Kathmandu",
	"transform_null_equals":          "on",
}

func TestUnusualServerSettings(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	db := server.NewDatabase(t)
	superuser := server.Superuser(db.Name)
	var script strings.Builder
	for name, value := range unusualSettings {
		fmt.Fprintf(&script, "ALTER ROLE %s SET %s = '%s';", db.User, name, value)
	}
	superuser.Exec(t, script.String())

	t.Run("store", func(t *testing.T) { storetest.RunValues(t, factory(db)) })
	t.Run("store through PgBouncer", func(t *testing.T) { storetest.RunValues(t, factory(pgtest.Bouncer(t, db))) })
	t.Run("cluster", func(t *testing.T) { clustertest.Run(t, subjects(db, db, superuser)) })
	t.Run("an application's request", func(t *testing.T) {
		l := lead(t, longTimeouts(db, "app"))
		must(t, l.Commit(t.Context(), l.epoch, &model.Changes{Jobs: []model.JobRecord{{Key: "job", InputNames: []string{"a&b"}}}}))
		const call = `SELECT sidereal.schedule('app', 'job:x', '2030-01-02T03:04:05Z', '{"a&b": "1"}')`
		_, err := db.Connect(t).PgConn().Exec(t.Context(), call).ReadAll()
		must(t, err)
		var body string
		must(t, superuser.Connect(t).QueryRow(t.Context(), `SELECT body FROM sidereal.inbox WHERE scheduler = 'app'`).Scan(&body))
		var command model.Command
		must(t, json.Unmarshal([]byte(body), &command))
		if !command.At.Equal(time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)) || command.Trigger != "x" || command.Inputs["a&b"] != "1" {
			t.Errorf("it posted %s", body)
		}
	})
}
