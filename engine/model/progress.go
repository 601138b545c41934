package model

// Progress is how much of its work a run has done, as its plugin reports it. Stores keep it as JSON, and nodes send
// it in the same form.
type Progress struct {
	Done int64 `json:"done,omitempty"`
	// Total is 0 if it is not known.
	Total   int64  `json:"total,omitempty"`
	Message string `json:"message,omitempty"`
}
