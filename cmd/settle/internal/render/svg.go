package render

import (
	"fmt"
	"html"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/settle/settle/query"
)

// Lengths in pixels. The font is monospaced, so that text can be measured here.
const (
	charWidth  = 7.3
	lineHeight = 16.0
	padding    = 8.0
	margin     = 20.0
	barHeight  = 6.0
	barWidth   = 120.0
	columnGap  = 96.0
	rowGap     = 14.0
)

const svgStyle = `text{font:12px monospace;fill:#1f2933}.title{font-weight:bold}.note{fill:#616e7c}` +
	`.box{fill:#f8fafc;stroke:#9aa5b1}.track{fill:#e4e7eb}path{fill:none;stroke:#9aa5b1}.local{stroke-dasharray:5 4}`

// SVG draws each query with its operators coloured by node, and then each node's
// utilisation. A dashed stream crosses no network.
func SVG(plan query.Plan) string {
	d := drawing{y: margin, colours: map[string]string{}, highestRate: highestRate(plan)}
	nodes := byName(plan.Nodes)
	for i, n := range nodes {
		// Steps of the golden angle keep neighbours apart for any number of nodes.
		d.colours[n.Name] = hue(math.Mod(210+137.508*float64(i), 360))
	}
	for _, line := range summary(plan) {
		d.text(margin, d.y, "note", line)
		d.y += lineHeight
	}
	for _, placement := range plan.Queries {
		d.y += margin
		d.placement(placement)
	}
	d.y += margin
	d.utilisation(nodes)
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0[1]f" height="%.0[2]f" viewBox="0 0 %.0[1]f %.0[2]f">
<style>%s</style>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, d.width+margin, d.y+margin, svgStyle, d.body.String())
}

// hue returns a muted colour at that angle of the colour wheel.
func hue(degrees float64) string {
	channel := func(offset float64) int { return int(140 + 75*math.Cos((degrees-offset)*math.Pi/180)) }
	return fmt.Sprintf("#%02x%02x%02x", channel(0), channel(120), channel(240))
}

// drawing grows downwards from y.
type drawing struct {
	body        strings.Builder
	width, y    float64
	colours     map[string]string
	highestRate float64
}

type box struct{ x, y, width, height float64 }

func textWidth(s string) float64 { return charWidth * float64(utf8.RuneCountInString(Safe(s))) }

// text writes a line whose top left corner is at x, y.
func (d *drawing) text(x, y float64, class, s string) {
	fmt.Fprintf(&d.body, `<text x="%.1f" y="%.1f" class="%s">%s</text>`+"\n", x, y+lineHeight-4, class, html.EscapeString(Safe(s)))
	d.width = max(d.width, x+textWidth(s))
}

func (d *drawing) rect(b box, attributes string) {
	fmt.Fprintf(&d.body, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" %s/>`+"\n", b.x, b.y, b.width, b.height, attributes)
	d.width = max(d.width, b.x+b.width)
}

func (d *drawing) fill(node string) string { return `fill="` + d.colours[node] + `"` }

func (d *drawing) placement(placement query.Placement) {
	d.text(margin, d.y, "title", headline(placement))
	d.y += lineHeight + padding
	boxes, height := arrange(placement, d.y)
	index := operatorIndex(placement)
	for _, stream := range placement.Streams {
		d.stream(stream, boxes[index[stream.From]], boxes[index[stream.To]])
	}
	for i, op := range placement.Operators {
		d.operator(op, boxes[i])
	}
	d.y += height
}

// caption returns the lines of an operator's box.
func caption(op query.PlacedOperator) []string {
	title := op.Name
	if role(op) != "" {
		title += " (" + role(op) + ")"
	}
	return append([]string{title}, shareLines(op)...)
}

// arrange gives each operator a box below top, and returns the height of them all.
func arrange(placement query.Placement, top float64) (boxes []box, height float64) {
	boxes = make([]box, len(placement.Operators))
	arranged := columns(placement)
	heights, widths := make([]float64, len(arranged)), make([]float64, len(arranged))
	for c, column := range arranged {
		for _, op := range column {
			lines := caption(placement.Operators[op])
			for _, line := range lines {
				widths[c] = max(widths[c], textWidth(line)+2*padding)
			}
			boxes[op].height = lineHeight*float64(len(lines)) + barHeight + 2.5*padding
			heights[c] += boxes[op].height + rowGap
		}
		height = max(height, heights[c])
	}
	x := margin
	for c, column := range arranged {
		y := top + (height-heights[c])/2
		for _, op := range column {
			boxes[op] = box{x, y, widths[c], boxes[op].height}
			y += boxes[op].height + rowGap
		}
		x += widths[c] + columnGap
	}
	return boxes, height
}

func (d *drawing) stream(stream query.Stream, from, to box) {
	x1, y1, x2, y2 := from.x+from.width, from.y+from.height/2, to.x, to.y+to.height/2
	class := "remote"
	if remotePart(stream) == 0 {
		class = "local"
	}
	fmt.Fprintf(&d.body, `<path d="M%.1f %.1fC%.1f %.1f %.1f %.1f %.1f %.1f" class="%s" stroke-width="%.1f"/>`+"\n",
		x1, y1, x2-columnGap/4, y1, x2-columnGap/2, y2, x2, y2, class, strokeWidth(stream.Rate, d.highestRate))
	// A label stands on the side that its stream turns away from.
	y := y1 - lineHeight - 3
	if y2 < y1-1 {
		y = y1 + 3
	}
	d.text(x1+4, y, "note", rate(stream.Rate))
}

func (d *drawing) operator(op query.PlacedOperator, b box) {
	d.rect(b, `rx="5" class="box"`)
	class := "title"
	for i, line := range caption(op) {
		d.text(b.x+padding, b.y+padding+lineHeight*float64(i), class, line)
		class = "share"
	}
	bar := box{b.x + padding, b.y + b.height - padding - barHeight, 0, barHeight}
	for _, node := range largestFirst(op.Shares) {
		bar.x, bar.width = bar.x+bar.width, op.Shares[node]*(b.width-2*padding)
		d.rect(bar, d.fill(node))
	}
}

func (d *drawing) utilisation(nodes []query.NodeUse) {
	var nameWidth float64
	for _, n := range nodes {
		nameWidth = max(nameWidth, textWidth(n.Name))
	}
	resources := resourceNames(nodes, func(n query.NodeUse) query.Resources { return n.Utilisation })
	for _, n := range nodes {
		d.rect(box{margin, d.y + 3, 10, 10}, d.fill(n.Name))
		d.text(margin+2*padding, d.y, "share", n.Name)
		x := margin + nameWidth + 4*padding
		for _, resource := range resources {
			used := n.Utilisation[resource]
			d.rect(box{x, d.y + 5, barWidth, barHeight}, `class="track"`)
			d.rect(box{x, d.y + 5, barWidth * min(used, 1), barHeight}, d.fill(n.Name))
			d.text(x+barWidth+padding, d.y, "note", resource+" "+percent(used))
			x += barWidth + textWidth(resource+" 100%") + 3*padding
		}
		d.y += lineHeight + 2
	}
}
