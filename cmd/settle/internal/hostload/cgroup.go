package hostload

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// cgroup is the folder of one control group.
type cgroup struct {
	files fs.FS
	// mount is the top of the hierarchy as the process sees it, and name the
	// group's path below that, starting with a slash.
	mount, name string
}

// cgroups holds the process's own group for each controller of version 1, and
// under [unified] the one of version 2.
type cgroups map[string]cgroup

const unified = ""

// findCgroups finds none where there is no /proc.
func findCgroups(files fs.FS) cgroups {
	own := map[string]string{}
	for line := range strings.Lines(readText(files, "proc/self/cgroup")) {
		if parts := strings.SplitN(strings.TrimSpace(line), ":", 3); len(parts) == 3 {
			for controller := range strings.SplitSeq(parts[1], ",") {
				own[controller] = parts[2]
			}
		}
	}
	groups := cgroups{}
	for line := range strings.Lines(readText(files, "proc/self/mountinfo")) {
		root, mount, controllers := parseMount(line)
		for _, controller := range controllers {
			// A container sees only its own part of the hierarchy mounted.
			name, inside := strings.CutPrefix(own[controller]+"/", strings.TrimSuffix(root, "/")+"/")
			if _, found := groups[controller]; !found && inside && own[controller] != "" && !strings.HasPrefix(name, "../") {
				groups[controller] = cgroup{files: files, mount: mount, name: path.Clean("/" + name)}
			}
		}
	}
	return groups
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\134`, `\`)

// parseMount reads a line of mountinfo; see proc_pid_mountinfo(5).
func parseMount(line string) (root, mount string, controllers []string) {
	before, after, _ := strings.Cut(line, " - ")
	if !strings.HasPrefix(after, "cgroup") {
		return "", "", nil
	}
	fields, system := strings.Fields(before), strings.Fields(after)
	if len(fields) < 5 || len(system) < 3 {
		return "", "", nil
	}
	controllers = strings.Split(system[2], ",")
	if system[0] == "cgroup2" {
		controllers = []string{unified}
	}
	return mountEscapes.Replace(fields[3]), strings.TrimPrefix(mountEscapes.Replace(fields[4]), "/"), controllers
}

// limited returns the group whose limit binds the process, if that is below the
// host's own. It is the nearest with a limit, unless one above is tighter still.
// A group with less than the stated capacity cannot be the one that holds the work.
func (g cgroup) limited(stated, host float64, limitOf func(cgroup) float64) (binding cgroup, limit float64, found bool) {
	if g.files == nil {
		return cgroup{}, host, false
	}
	for limit = host; ; g.name = path.Dir(g.name) {
		if own := limitOf(g); own > 0 && own >= stated && own < limit {
			binding, limit, found = g, own, true
		}
		if g.name == "/" {
			return binding, limit, found
		}
	}
}

func (g cgroup) text(file string) string {
	if g.files == nil {
		return ""
	}
	return readText(g.files, path.Join(g.mount, g.name, file))
}

// number returns the first word of a file, or 0 where that is no number.
func (g cgroup) number(file string) float64 {
	first, _, _ := strings.Cut(g.text(file), " ")
	return toNumber(first)
}

// sum adds up entries of a file of names and numbers.
func (g cgroup) sum(file string, names ...string) float64 {
	var total float64
	for line := range strings.Lines(g.text(file)) {
		if name, value, _ := strings.Cut(line, " "); slices.Contains(names, name) {
			total += toNumber(value)
		}
	}
	return total
}

// readText returns "" for a file that is not there: which files are depends on
// the kernel and on the controllers that are switched on.
func readText(files fs.FS, name string) string {
	data, _ := fs.ReadFile(files, name)
	return string(data)
}

// toNumber gives 0 for "max", which means no limit.
func toNumber(s string) float64 {
	number, _ := strconv.ParseFloat(strings.TrimSpace(s), 64)
	return number
}
