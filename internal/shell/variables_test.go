package shell

import (
	"strings"
	"testing"
)

func TestVariables(t *testing.T) {
	for script, want := range map[string]string{
		`true`:                                "",
		`echo $B "$A" ${C} $A`:                "A B C",
		`echo ${A:-$B} ${#C} ${D%x} ${E/a/b}`: "A B C D E",
		`echo $TOKEN_2 ${TOKEN}_3`:            "TOKEN TOKEN_2",
		`echo '$A' \$B "\$C" $1 $? $$ # $D`:   "",
		`A=1 env B`:                           "",
		"echo $(echo $A) `echo $B` > $C":      "A B C",
		"cat <<E\n$A\nE\ncat <<'E'\n$B\nE":    "A",
		`echo $((A + (B) * 2)) $((C))`:        "A B C",
		`f() { echo $A; }`:                    "A",
		`eval 'echo $A'; trap "rm \$B" EXIT`:  "A B",
		`sudo sh -ec 'echo $A' '$B'`:          "A",
		`echo $A ${B:-x} "`:                   "A B",
	} {
		if got := strings.Join(Variables(script), " "); got != want {
			t.Errorf("Variables(%q) = %q, want %q", script, got, want)
		}
	}
}
