package secret

import (
	"fmt"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

func numberedSecrets(prefix string, n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("%s-%06d", prefix, i)
	}
	return values
}

func TestResolvingAConfiguredVariableTakesNoLock(t *testing.T) {
	t.Setenv("REGISTRY_TEST", "configured-value")
	ref := data.Ref{Kind: data.RefEnv, Name: "REGISTRY_TEST"}
	k := New()
	k.Learn("/", []data.Ref{ref})
	k.registry.mu.Lock()
	defer k.registry.mu.Unlock()
	if value, err := k.Resolve("/", ref); err != nil || k.Mask(value) != Mask {
		t.Errorf("got %q, %v", k.Mask(value), err)
	}
}

func TestWorkUnderTheLockDoesNotGrowWithTheConfig(t *testing.T) {
	allocations := func(secrets int) float64 {
		k := New()
		k.Learn("/", nil, numberedSecrets("secret", secrets)...)
		if len(k.registry.others) > 0 {
			t.Fatalf("%d of the config's values are guarded by the lock", len(k.registry.others))
		}
		k.Hide("a-literal-token")
		return testing.AllocsPerRun(5, func() { k.registry.swapConfigured(k.registry.configured.Load(), nil) })
	}
	if few, many := allocations(10), allocations(20_000); many > few {
		t.Errorf("%v allocations with 20,000 secrets, and %v with 10", many, few)
	}
}

func TestAValueKeepsItsProtectionAcrossConfigs(t *testing.T) {
	t.Setenv("REGISTRY_TEST", "referenced-value")
	k := New()
	k.Learn("/", []data.Ref{{Kind: data.RefEnv, Name: "REGISTRY_TEST"}}, "likely-value")
	k.Hide("likely-value")
	for _, likely := range []string{"referenced-value", "another-value"} {
		k.Learn("/", nil, likely, "likely-value")
		if !k.HoldsReference("referenced-value") || k.HoldsReference("likely-value") || k.MaskDeclared("likely-value") != Mask {
			t.Errorf("a protection has changed in the config with %s", likely)
		}
	}
}

// BenchmarkReloadLock measures how long a reload holds the lock, if 100,000 jobs each have a secret.
func BenchmarkReloadLock(b *testing.B) {
	k := New()
	k.Learn("/", nil, numberedSecrets("secret", 100_000)...)
	k.Hide("a-literal-token")
	for b.Loop() {
		k.registry.swapConfigured(k.registry.configured.Load(), nil)
	}
}
