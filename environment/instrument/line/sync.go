package line

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// tries is how many timeouts one call of Connect sits through on one connection.
const tries = 3

// Connect opens the device if need be, brings the conversation into step, and
// returns the device's identity. It sends nothing but the identifying query.
func (c *Conn) Connect(ctx context.Context) (string, error) {
	if c.port != nil {
		_, err := c.resynchronise(ctx)
		// Silence may be a socket whose far end has forgotten it. A serial port
		// is left open, because opening it again may restart the device.
		if err == nil || c.port != nil && c.config.Serial != "" {
			return c.identity, err
		}
		c.hangUp(true)
	}
	var err error
	if c.port, err = c.config.open(ctx); err != nil {
		return "", err
	}
	select {
	case <-time.After(c.config.StartupDelay):
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	// The first answer may be a banner, or left over from another connection.
	c.needed = max(c.needed, 2)
	known := c.identity
	heard, err := c.resynchronise(ctx)
	if err == nil && known != "" && c.identity != known {
		err = fmt.Errorf("the device is now %q, but was %q", c.identity, known)
		c.identity = known
		c.hangUp(true)
	} else if err != nil && len(heard) > 0 {
		c.hangUp(true) // Something else is there, and must get no command.
	}
	return c.identity, err
}

func (c *Conn) resynchronise(ctx context.Context) (heard []string, err error) {
	if c.identify == nil {
		err = c.awaitOwed()
	} else {
		heard, err = c.identifyAfterAll(ctx, tries)
	}
	c.inStep = err == nil
	return heard, err
}

// Drain waits until the device has dealt with every command so far, and returns
// what it said meanwhile. Without an identifying query, that is taken to be when
// it has been silent for one timeout.
func (c *Conn) Drain() (heard []string, err error) {
	switch {
	case !c.inStep:
		return nil, errors.New("the device's replies cannot be trusted")
	case c.identify == nil:
		heard, err = c.listen(c.config.Timeout)
	default:
		heard, err = c.identifyAfterAll(context.Background(), 1)
	}
	c.inStep = err == nil
	return heard, err
}

// identifyAfterAll identifies the device until an answer comes that must follow
// all other replies: one more than could be due from before the last command.
func (c *Conn) identifyAfterAll(ctx context.Context, timeouts int) (heard []string, _ error) {
	var identity string
	for c.needed = max(c.needed, 1); c.needed > 0; {
		if err := context.Cause(ctx); err != nil {
			return heard, err
		}
		if err := c.send(c.identify.Query); err != nil {
			return heard, err
		}
		c.unanswered++
		var err error
		if identity, err = c.awaitIdentity(&heard); err == nil {
			c.unanswered--
			c.needed--
		} else if timeouts--; timeouts == 0 || !errors.Is(err, errSilent) {
			if len(heard) > 0 && errors.Is(err, errSilent) {
				return heard, fmt.Errorf("%q was answered with %.80q, which lacks %q", c.identify.Query, heard[len(heard)-1], c.identify.Expect)
			}
			return heard, c.explain(c.identify.Query, err)
		}
	}
	// The many queries of a long outage were lost, or are being answered now.
	c.identity, c.unanswered = identity, min(c.unanswered, tries)
	return heard, nil
}

func (c *Conn) awaitIdentity(heard *[]string) (string, error) {
	for deadline := time.Now().Add(c.config.Timeout); ; {
		text, err := c.nextLine(deadline)
		if err != nil {
			return "", err
		}
		isEcho := strings.HasSuffix(text, c.identify.Query) && !strings.EqualFold(text, c.identify.Expect)
		if !isEcho && strings.Contains(strings.ToLower(text), strings.ToLower(c.identify.Expect)) {
			return text, nil
		}
		*heard = remember(*heard, text)
	}
}

// awaitOwed is the best that can be done without an identifying query: wait for
// the replies that are known to be missing.
func (c *Conn) awaitOwed() error {
	for deadline := time.Now().Add(tries * c.config.Timeout); c.owed > 0; c.owed-- {
		if _, err := c.nextReply(deadline, false); errors.Is(err, errSilent) {
			break
		} else if err != nil {
			return err
		}
	}
	quiet := c.config.Timeout
	if c.inStep {
		quiet = 0
	}
	_, err := c.listen(quiet)
	return err
}

func (c *Conn) listen(wait time.Duration) (heard []string, _ error) {
	for deadline := time.Now().Add(wait); ; {
		text, err := c.nextLine(deadline)
		if errors.Is(err, errSilent) {
			return heard, nil
		} else if err != nil {
			return heard, err
		}
		heard = remember(heard, text)
	}
}

// remember keeps the last few lines that are not blank.
func remember(heard []string, text string) []string {
	if text == "" {
		return heard
	}
	return append(heard[max(0, len(heard)-7):], text)
}

// Doubt returns an error if a reply may still come that nothing could tell from
// a later one. That can happen only without an identifying query.
func (c *Conn) Doubt() error {
	if c.identify == nil && c.owed > 0 {
		return errors.New("a reply never came, and without identify it could be taken for a later one; add identify to the instrument's file")
	}
	return nil
}
