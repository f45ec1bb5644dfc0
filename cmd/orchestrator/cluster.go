package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/cluster"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/rundir"
)

// brokerFlags adds the flags that say how to reach a broker.
func brokerFlags(command *cobra.Command, place *rundir.Cluster) {
	command.Flags().StringVar(&place.URL, "cluster", "",
		"use the NATS broker at `nats://HOST:PORT`; a login comes from "+cluster.UserVariable+" and "+cluster.PasswordVariable)
	command.Flags().StringVar(&place.TLS, "tls", "", "reach the broker over TLS with the certificates in `DIR`")
	command.Flags().StringVar(&place.CredentialsFile, "creds", "", "log in to the broker with a NATS credentials `FILE`")
}

// submission is the flags of a run that other machines play.
type submission struct {
	place rundir.Cluster
	wait  time.Duration
}

func submitFlags(command *cobra.Command) *submission {
	s := new(submission)
	brokerFlags(command, &s.place)
	command.Flags().DurationVar(&s.wait, "wait", 5*time.Second, "give up if the cluster has no worker within this `TIME`")
	return s
}

// refuseStrayFlags keeps a forgotten --cluster from starting a sweep on this machine.
func (s *submission) refuseStrayFlags(command *cobra.Command) error {
	for _, name := range []string{"tls", "creds", "wait"} {
		if command.Flags().Changed(name) {
			return cli.Invalid(fmt.Errorf("--%s needs --cluster", name))
		}
	}
	return nil
}

// recall fills in what the flags leave out from how a run was submitted.
func (s *submission) recall(command *cobra.Command, dir *rundir.Dir) {
	if was := dir.Manifest.Cluster; was != nil {
		s.place.URL = cmp.Or(s.place.URL, was.URL)
		if !command.Flags().Changed("tls") {
			s.place.TLS = was.TLS
		}
		if !command.Flags().Changed("creds") {
			s.place.CredentialsFile = was.CredentialsFile
		}
	}
}

// connect returns a submitter, whose broker the caller closes.
func (s *submission) connect(ctx context.Context, e *experiment.Experiment) (*cluster.Submitter, error) {
	broker, err := cluster.Connect(ctx, s.place)
	return &cluster.Submitter{Broker: broker, Experiment: e, Wait: s.wait}, err
}

func (s *submission) run(ctx context.Context, out *output, e *experiment.Experiment, manifest rundir.Manifest) error {
	submitter, err := s.connect(ctx, e)
	if err != nil {
		return err
	}
	defer submitter.Broker.Close()
	plan, err := submitter.Prepare(ctx, nil)
	if err != nil {
		return err
	}
	manifest.Cluster = &submitter.Broker.Place
	dir, err := out.create(plan, manifest)
	if err != nil {
		return err
	}
	defer dir.Close()
	return out.complete(ctx, dir, e, func(result *rundir.Result, trials []int) error {
		return submitter.Run(ctx, dir, result, trials)
	})
}

func (s *submission) resume(ctx context.Context, e *experiment.Experiment, dir *rundir.Dir, result *rundir.Result, trials []int) error {
	submitter, err := s.connect(ctx, e)
	if err != nil {
		return fmt.Errorf("%w\nTo finish on this machine instead: orchestrator resume --local %s", err, cli.CommandLine(dir.Path))
	}
	defer submitter.Broker.Close()
	dir.Manifest.Cluster = &submitter.Broker.Place
	if err := dir.WriteJSON(rundir.ManifestFile, dir.Manifest); err != nil {
		return err
	}
	return submitter.Run(ctx, dir, result, trials)
}

// leave fetches what the cluster has played of a run, and removes the run from
// it. With forGood it does without a broker that cannot be reached.
func (s *submission) leave(ctx context.Context, e *experiment.Experiment, dir *rundir.Dir, result *rundir.Result, trials []int, forGood bool) error {
	if cluster.Attached(dir) {
		submitter, err := s.connect(ctx, e)
		if err == nil {
			defer submitter.Broker.Close()
			err = submitter.Withdraw(ctx, dir, result, trials)
		} else if !errors.Is(err, context.Canceled) {
			slog.Warn(fmt.Sprintf("%v\nWhatever it holds of this run stays there, and is not used", err))
			err = nil
		}
		if err != nil || !forGood {
			return err
		}
	}
	dir.Manifest.Cluster = nil
	if err := cluster.Abandon(dir); err != nil {
		return err
	}
	return dir.WriteJSON(rundir.ManifestFile, dir.Manifest)
}
