// Command instrument is a simulated heater that speaks SCPI, for trying perturb's
// instrument support without hardware. heater.yaml describes it.
//
//	go run ./examples/instrument
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The heated block approaches ambient + gain·power, with a lag.
const (
	ambient  = 20.0 // °C
	gain     = 2.0  // °C per watt
	lag      = 60 * time.Millisecond
	noise    = 0.2  // °C, in each reading
	maxPower = 20.0 // W
)

type heater struct {
	mu          sync.Mutex
	on          bool
	power       float64
	temperature float64
	updated     time.Time
	errors      []string
}

// execute returns the reply to a command. As on real SCPI devices, a command that
// is wrong gets no reply, and leaves an entry in the error queue.
func (h *heater) execute(command string) (reply string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.advance()
	header, argument, _ := strings.Cut(strings.ToUpper(strings.TrimSpace(command)), " ")
	switch header {
	case "*IDN?":
		return "PERTURB,Simulated heater,0001,1.0"
	case "OUTP":
		h.on = argument == "ON" || argument == "1"
	case "SOUR:POW":
		if power, err := strconv.ParseFloat(argument, 64); err == nil && 0 <= power && power <= maxPower {
			h.power = power
		} else {
			h.errors = append(h.errors, `-222,"Data out of range"`)
		}
	case "SOUR:POW?":
		return fmt.Sprintf("%+.5E", h.power)
	case "MEAS:TEMP?":
		return fmt.Sprintf("%+.5E", h.temperature+noise*rand.NormFloat64())
	case "SYST:ERR?":
		if len(h.errors) == 0 {
			return `+0,"No error"`
		}
		reply, h.errors = h.errors[0], h.errors[1:]
	default:
		h.errors = append(h.errors, `-113,"Undefined header"`)
	}
	return reply
}

func (h *heater) advance() {
	goal, now := ambient, time.Now()
	if h.on {
		goal += gain * h.power
	}
	h.temperature = goal + (h.temperature-goal)*math.Exp(-float64(now.Sub(h.updated))/float64(lag))
	h.updated = now
}

func (h *heater) serve(link net.Conn) {
	defer link.Close()
	for commands := bufio.NewScanner(link); commands.Scan(); {
		if reply := h.execute(commands.Text()); reply != "" {
			fmt.Fprintln(link, reply)
		}
	}
}

func main() {
	port := flag.Int("port", 5025, "listen on this port of 127.0.0.1; 0 picks a free one")
	flag.Parse()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", *port))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("a simulated heater is listening on", listener.Addr())
	h := &heater{temperature: ambient, updated: time.Now()}
	for {
		link, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go h.serve(link)
	}
}
