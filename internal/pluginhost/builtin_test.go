package pluginhost_test

import "testing"

func TestDropInWinsOverABuiltIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("probe", wrapper(t, "exec"), 0o755)
	f.write("exec", wrapper(t, "exec"), 0o755)
	f.write("bare", wrapper(t, "exec"), 0o644)
	if f.UsesBuiltin(f.dir, "probe") || f.plugin("probe").IsBuiltin() {
		t.Error("the built-in won over the drop-in")
	}
	if !f.plugin("exec").IsBuiltin() {
		t.Error("a drop-in replaced exec")
	}
	_, err := f.Describe(t.Context(), f.dir, "bare")
	wantError(t, err, false, "not executable") // Its jobs do not go to the built-in.
}

func TestDropInReplacesAnActiveBuiltIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	if !f.plugin("probe").IsBuiltin() {
		t.Fatal("want the built-in while there is no drop-in")
	}
	f.watch()
	f.swap("probe", wrapper(t, "exec"), 0o755)
	f.await("loaded", 2)
	if f.UsesBuiltin(f.dir, "probe") {
		t.Error("the built-in is still active")
	}
	mustRun(t, f.plugin("probe"), data{})
	f.wantCount("rejected", 0)
}
