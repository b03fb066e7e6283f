package table

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/settle/settle/internal/fault"
)

// describe lists each pair once, with the larger of its directions.
func describe(sites []string, ms [][]float64) string {
	var pairs []string
	for i, a := range sites {
		for j, b := range sites {
			if rtt := max(ms[i][j], ms[j][i]); a < b && rtt > 0 {
				pairs = append(pairs, fmt.Sprint(a, b, "=", rtt))
			}
		}
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}

const matrix = "site,a,b,c\na,0,10,20.5\nb,10,0,30\nc,20.5,30,0\n"

func utf16(order unicode.Endianness, mark unicode.BOMPolicy) string {
	s, _ := unicode.UTF16(order, mark).NewEncoder().String(matrix)
	return s
}

var layouts = map[string]map[string]string{
	"ab=10 ac=20.5 bc=30": {
		"plain":            matrix,
		"mark and CRLF":    "\ufeff" + strings.ReplaceAll(matrix, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(matrix, "\n", "\r"),
		"UTF-16":           utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16, no mark":  utf16(unicode.BigEndian, unicode.IgnoreBOM),
		"semicolons":       "sep=;\n;a;b;c\na;;10;20,500\nb;10;;30\nc;20,500;30;\n",
		"title and notes":  "RTTs, measured in 2024,,,\nExported,2024\n,,,\n" + matrix + "\n,,,\nSource: our probes\n",
		"units and marks":  "\ta\tb\tc\na\t-\t10 ms\tN/A\nb\t0\t-\t0.03s\nc\t20,5ms\tnan\t-\n",
		"shuffled":         "x,c,a,b\nB ,30,10,\nc,,20.5,30\n",
		"lower triangle":   ",a,b,c\na\nb,10\nc,20.5,30\n",
		"upper triangle":   ",a,b,c\na,,10,20.5\nb,,,30\nc,,,\n",
		"aligned triangle": "   a  b   c\na  0  10  20.5 ms\nb     0   30\nc         0\n",
		"no corner":        "\"a\",\"b\",\"c\"\n\"a\",0,10,20.5\n\"b\",10,0,30\n\"c\",20.5,30,0\n",
		"header only":      "a,b,c\n0,10,20.5\n10,0,30\n20.5,30,0\n",
		"names last":       "a,b,c,site\n0,10,20.5,a\n10,0,30,b\n20.5,30,0,c\n",
		"remarks, totals":  "site,a,b,c,remarks\na,0,10,20.5,\nb,10,0,30,checked\nc,20.5,30,0,\nTotal,30.5,40,50.5,\n",
		"markdown":         "| | a | b | c |\n|---|---|---|---|\n| a | 0 | 10 | 20.5 |\n| b | 10 | 0 | 30 |\n",
		"pairs":            "From,To,RTT\n,,ms\na,b,10\nc,a,20.5\nFrom,To,RTT\nb,c,30\na,b,10\n",
		"pairs, no header": "a b 10\na c 20.5\nb c 30\n",
		"pairs, other":     "Messung\nvon;nach;Zeit\na;b;10\na;c;20,5\nb;c;30\n",
		"pairs, seconds":   "loss,rtt (s),dst,src\n0,0.01,b,a\n0,0.0205,c,a\n1,0.03,c,b\n",
	},
	"01=10 02=20.5 12=30": {
		"bare":                  "0,10,20.5\n10,0,30\n20.5,30,0\n",
		"title":                 "Our RTTs\n\n0\t10\t20.5\n10\t0\t30\n20.5\t30\t0",
		"empty diagonal":        ",10,20.5\n10,,30\n20.5,30,\n",
		"lower":                 "0\n10,0\n20.5,30,0\n",
		"upper":                 "0 10 20.5\n0 30\n0\n",
		"lower, empty diagonal": ",,\n10,,\n20.5,30,\n",
		"upper, empty diagonal": ",10,20.5\n,,30\n,,\n",
		"numbered":              ",0,1,2\n0,,10,20.5\n1,10,,30\n2,20.5,30,\n",
		"numbered with corner":  "site,2,1,0\n0,20.5,10,\n1,30,,10\n2,,30,20.5\n",
		"pairs":                 "from,to,rtt\n0,1,10\n0,2,20.5\n1,2,30\n",
		"pairs, no header":      "0,1,10\n0,2,20.5\n1,2,30\n1,0,10\n",
	},
	"1.1.1.12.2.2.2=9":  {"addresses": ",1.1.1.1,2.2.2.2\n1.1.1.1,0,9\n2.2.2.2,9,0\n", "pairs of addresses": "1.1.1.1 2.2.2.2 9"},
	"ab=1234 ac=2.5":    {"thousands": "from,to,rtt\na,b,\"1,234\"\na,c,2.5\n"},
	"01=10 02=20 12=30": {"whole numbers": "1,10,20\n10,1,30\n20,30,1\n"},
}

func TestLayouts(t *testing.T) {
	for want, tables := range layouts {
		for name, text := range tables {
			var faults fault.List
			if got := describe(Parse(text, Options{Field: "latency"}, &faults)); got != want {
				t.Errorf("%s: got %q, want %q; faults: %v", name, got, want, faults.Faults)
			}
		}
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "holds no RTT",
		"PK\x03\x04\x00\x00":                    "not a text file",
		"from,to,rtt\nZ\xfcrich,b,1":            "2  the text is neither",
		"from,to,rtt\na,b,\"1,234\"":            "write 1.234 or 1234",
		"from;to;rtt\na;b;1.234\na;c;2,5":       "may mark thousands",
		"from,to,rtt\na,b,12,5":                 "decimal comma in quotes",
		"from,to,rtt\na,b,1\na,b,2":             "3  the RTT from \"a\" to \"b\" is given again",
		"from,to,min_ms,max_ms\na,b,1,2":        "several columns",
		"RTT in seconds\n" + matrix:             "unit: s}",
		",a,b\na,0,-1\nb,x,0":                   "3 b to a \"x\": not a number",
		",a,b,c\na,0,1,2\nb,1,0,3\nb,1,0,3":     "duplicate row",
		",a,a\na,0,1":                           "duplicate column",
		",a,b,c,d\na,0,1,2\nb,1,0,3,4":          "3 values for 4 columns",
		",a,b,c\na,0,1,2\nb,1,0,3\nc,3,0":       "2 values for 3 columns",
		"0,1.5,2\n1.5,0,3\n3,0":                 "2 values for 3 sites",
		"a,b,1o\na,c,2\nb,c,3":                  "1 a to b",
		"a,0,1\nb,1,0":                          "add a header",
		"0,1,2,3\n1,0,2,3":                      "2 rows and 4 columns",
		"0,1.5,2\n1.5\n2,3,0,4":                 "4 values for 3 sites",
		"10\n20,30\n40,50,60":                   "includes the diagonal",
		"0,1,10\n0,2,20\n1,2,30":                "a matrix or three pairs",
		",1,2\n1,,3\n2,3,":                      "sites or RTTs",
		strings.Repeat("1,2,3,4\n", MaxSites+1): "limit",
	} {
		var faults fault.List
		if sites, _ := Parse(text, Options{Field: "latency"}, &faults); sites != nil || !strings.Contains(fmt.Sprint(faults.Faults), want) {
			t.Errorf("%.60q: got sites %v and faults %v, want a fault with %q", text, sites, faults.Faults, want)
		}
	}
}

func TestStatedUnits(t *testing.T) {
	tables := map[string]string{
		"from,to,rtt,unit\na,b,0.1,s\na,c,20,ms\nb,c,3000,Micros": "ab=100 ac=20 bc=3",
		"latency_unit,src,dst,latency\nsec,a,b,2\n,a,c,3ms":       "ab=2000 ac=3",
		"from to rtt unit\na b 2 s\na c 3 ms":                     "ab=2000 ac=3",
		"from,to,avg_loss,rtt_s\na,b,1,2":                         "ab=2000",
		"from,to,rtt,jitter_us\na,b,2,7":                          "ab=2",
		"rttSeconds,a,b\na,0,2\nb,2,0":                            "ab=2000",
		"US region,a,b\na,0,2\nb,2,0":                             "ab=2",
		"east_us,s\neast_us,0,2\ns,2,0":                           "east_uss=2",
		"RTT between US cities\na b 2\na c 3":                     "ab=2 ac=3",
		"In seconds\n,a,b\na,0,2 s\nb,2 s,0":                      "ab=2000",
	}
	for want, titles := range map[string][]string{
		"ab=2000":  {"rttSeconds", "RTTSeconds", "rttsec", "rttS", "rtt_secs", "latency in s", "rtt/s", "Zeit [s]", "seconds", "s"},
		"ab=2":     {"rttMs", "rttMSec", "latency_millis", "rtt (mS)", "milli-seconds", "RTTs", "pings", "rtt_min", "probe's rtt", "rtt_p50"},
		"ab=0.002": {"latency_micros", "rttUs", "RTT_USec", "RTTus", "RTT_US", "rtt_us_avg", "rtt µs", "rttMicroSeconds", "rtt p50 usecs"},
		"ab=2e-06": {"rtt_nanos", "avgRttNs", "rtt (nsec)"},
	} {
		for _, title := range titles {
			tables["from,to,"+title+"\na,b,2"] = want
		}
	}
	for _, note := range []string{"In ms", "Probed every 30 seconds", "Source(s): Bob's probes", "Second run", "Measured in us-east-1", "Measured in the US", "Contact us"} {
		tables[matrix+note] = "ab=10 ac=20.5 bc=30"
	}
	for text, want := range tables {
		var faults fault.List
		if got := describe(Parse(text, Options{Field: "latency"}, &faults)); got != want {
			t.Errorf("%q: got %q, want %q; faults: %v", text, got, want, faults.Faults)
		}
	}
}

func TestUnitsAreNotGuessed(t *testing.T) {
	const pairs, bare = "from,to,rtt\na,b,1\na,c,2\n", "0 1.5\n1.5 0\n"
	// These read once the cluster file states the unit.
	loose := []string{
		"site,a,b,unit\na,0,1,s\nb,1,0,s",
		"from,to,rtt,Einheit\na,b,1,s",
		"from,to,rtt,unit\na,b,1,s\na,c,2,",
		"from to rtt (s)\na b 1",
		"in seconds,,,\n,site,a,b\n,a,0,1\n,b,1,0",
		bare + "# in seconds",
	}
	for _, note := range []string{"All values in seconds", "Unit: s", "RTTs (s)", "in secs.", "converted from ms to seconds"} {
		loose = append(loose, matrix+note, pairs+note, note+"\n"+matrix, "# "+note+"\n"+pairs)
	}
	refusals := map[string]string{
		matrix + "times in micros":     "unit: us}",
		matrix + "in centiseconds":     "convert them",
		"from,to,rtt,unit\na,b,1,days": "unknown unit",
		"from,to,rtt,unit\na,b,1 ms,s": "make them agree",
		"from,to,rtt_ms,unit\na,b,1,s": "make them agree",
		"from,to,rtt_minutes\na,b,1":   "cannot tell the unit",
		"from,to,rtt (10 us)\na,b,1":   "cannot tell the unit",
		"from,to,rtt (s or ms)\na,b,1": "cannot tell the unit",
	}
	for _, text := range loose {
		refusals[text] = "unit: s}"
		var faults fault.List
		if _, ms := Parse(text, Options{Field: "latency", UnitMs: 1000}, &faults); ms == nil || ms[0][1] < 1000 {
			t.Errorf("%q in s: got %v and faults %v", text, ms, faults.Faults)
		}
	}
	for text, want := range refusals {
		var faults fault.List
		if sites, _ := Parse(text, Options{Field: "latency"}, &faults); sites != nil || !strings.Contains(fmt.Sprint(faults.Faults), want) {
			t.Errorf("%q: got sites %v and faults %v, want a fault with %q", text, sites, faults.Faults, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, tables := range layouts {
		for _, text := range tables {
			f.Add([]byte(text))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var faults fault.List
		sites, ms := Parse(string(data), Options{Field: "latency"}, &faults)
		if (len(sites) == 0) != (faults.Count() > 0) || len(ms) != len(sites) {
			t.Fatalf("got %d sites, %d rows and faults %v", len(sites), len(ms), faults.Faults)
		}
		for _, row := range ms {
			if len(row) != len(sites) || slices.Min(row) < 0 || math.IsNaN(slices.Max(row)) {
				t.Fatalf("bad row %v for sites %q", row, sites)
			}
		}
	})
}
