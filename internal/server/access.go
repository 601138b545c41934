package server

import (
	"net/http"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// accessRule says which tokens may use a route.
type accessRule struct {
	// Level is the lowest access level that is enough.
	Level client.Access `json:"level"`
	// Scoped is true if a token that is limited to some jobs may use the route. The route must then get all that it
	// knows about jobs from the Service, which applies the token's scope.
	Scoped bool `json:"scoped"`
}

// accessRules has a row for every route. A route without one needs an admin token for all jobs, and fails a test.
var accessRules = map[string]accessRule{
	"GET /status":            {client.AccessRead, true},
	"GET /jobs":              {client.AccessRead, true},
	"GET /job":               {client.AccessRead, true},
	"GET /state":             {client.AccessRead, true},
	"GET /triggers":          {client.AccessRead, true},
	"GET /partitions":        {client.AccessRead, true},
	"GET /timeline":          {client.AccessRead, true},
	"GET /chain":             {client.AccessRead, true},
	"GET /why":               {client.AccessRead, true},
	"GET /runs":              {client.AccessRead, true},
	"GET /runs/{run}":        {client.AccessRead, true},
	"GET /runs/{run}/output": {client.AccessRead, true},
	"GET /runs/{run}/follow": {client.AccessRead, true},
	"GET /backfill":          {client.AccessRead, true},
	"GET /audit":             {client.AccessRead, true},
	"GET /events":            {client.AccessRead, true},
	"GET /openapi.json":      {client.AccessRead, true},
	"GET /calendars":         {client.AccessRead, false},
	"GET /pools":             {client.AccessRead, false},
	"GET /plugins":           {client.AccessRead, false},
	"GET /config":            {client.AccessRead, false},

	"POST /trigger":       {client.AccessTrigger, true},
	"POST /trigger/batch": {client.AccessTrigger, true},

	editTriggersRoute: {client.AccessAdmin, true},

	"POST /pause":      {client.AccessAdmin, true},
	"POST /resume":     {client.AccessAdmin, true},
	"POST /cancel":     {client.AccessAdmin, true},
	"POST /backfill":   {client.AccessAdmin, true},
	"POST /rerun":      {client.AccessAdmin, true},
	"POST /triggers":   {client.AccessAdmin, true},
	"DELETE /triggers": {client.AccessAdmin, true},
	"DELETE /state":    {client.AccessAdmin, true},
	"DELETE /job":      {client.AccessAdmin, true},
	"POST /jobs":       {client.AccessAdmin, false}, // The caller chooses what an added job runs, so no scope could confine it.
	"POST /standby":    {client.AccessAdmin, false},
	"POST /reload":     {client.AccessAdmin, false},
	"POST /stop":       {client.AccessAdmin, false},
}

// accessLevels lists the levels from the lowest to the highest.
var accessLevels = []client.Access{client.AccessRead, client.AccessTrigger, client.AccessAdmin}

// checkAccess returns nil if the token may use the route with that pattern of the router.
func checkAccess(token *Token, pattern string) *client.Error {
	route := strings.Replace(pattern, client.Prefix, "", 1)
	rule, declared := accessRules[route]
	if !declared {
		rule = accessRule{Level: client.AccessAdmin}
	}
	switch {
	case slices.Index(accessLevels, token.Access) < slices.Index(accessLevels, rule.Level):
		return service.Errorf(http.StatusForbidden, "this token has %s access, and %s needs %s access", token.Access, route, rule.Level)
	case len(token.Scope) > 0 && !rule.Scoped:
		return service.Errorf(http.StatusForbidden, "this token is limited to some jobs, and %s needs a token for all jobs", route)
	}
	return nil
}
