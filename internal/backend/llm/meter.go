package llm

import (
	"context"
	"sync"

	"comfysmith/internal/base/fault"
)

// A Budget limits a piece of work. A zero field is no limit.
type Budget struct {
	Calls  int
	Tokens int // input and output together; the call that crosses it is the last
}

// A Meter counts what its models use and refuses calls past its budget. The
// zero value only counts. It is safe for concurrent use.
type Meter struct {
	Budget Budget

	mu   sync.Mutex
	used Usage
}

// Usage returns what has been used so far. A failed call counts as a call.
func (m *Meter) Usage() Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.used
}

// Watch returns the model with its calls charged to the meter, and nil for nil.
func (m *Meter) Watch(model Model) Model {
	if model == nil {
		return nil
	}
	return metered{model, m}
}

func (m *Meter) reserve() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Budget.Calls > 0 && m.used.Calls >= m.Budget.Calls {
		return fault.New(BudgetSpent, "the model did not finish within %d calls", m.Budget.Calls)
	}
	if m.Budget.Tokens > 0 && m.used.InputTokens+m.used.OutputTokens >= m.Budget.Tokens {
		return fault.New(BudgetSpent, "the model did not finish within %d tokens", m.Budget.Tokens)
	}
	m.used.Calls++
	return nil
}

type metered struct {
	Model
	meter *Meter
}

func (m metered) Complete(ctx context.Context, request Request) (*Response, error) {
	if err := m.meter.reserve(); err != nil {
		return nil, err
	}
	response, err := m.Model.Complete(ctx, request)
	if err != nil {
		return nil, err
	}
	tokens := response.Usage
	tokens.Calls = 0 // counted when it was reserved
	m.meter.mu.Lock()
	defer m.meter.mu.Unlock()
	m.meter.used.Add(tokens)
	return response, nil
}
