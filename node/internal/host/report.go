package host

import (
	"encoding/json"
	"time"

	"github.com/settle/settle/api"
)

// reportKey holds the reported load across a clean restart. Without it the node
// would look idle on its return, and draw work.
const reportKey = "report"

// ReportLoad takes the node's load from a report until it expires.
func (h *Host) ReportLoad(report api.Load) {
	h.mu.Lock()
	h.report = report
	h.meter.Report(report.Load, report.Expires)
	h.mu.Unlock()
	h.stale.Add("") // wakes Run, which acts on an overload at once
}

// SaveReport stores the reported load for the next start.
func (h *Host) SaveReport() error {
	h.mu.Lock()
	value, err := json.Marshal(h.report)
	h.mu.Unlock()
	if err != nil {
		return err
	}
	return h.Store.SetLocal(reportKey, value)
}

func (h *Host) restoreReport() error {
	value, err := h.Store.Local(reportKey)
	if err != nil || value == nil {
		return err
	}
	var report api.Load
	if err := json.Unmarshal(value, &report); err != nil {
		return damaged(reportKey, err)
	}
	if time.Now().Before(report.Expires) {
		h.ReportLoad(report)
	}
	return h.Store.SetLocal(reportKey, nil)
}
