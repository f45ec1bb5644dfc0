module github.com/perturb/perturb

go 1.26.0
