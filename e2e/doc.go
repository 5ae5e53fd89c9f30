// Package e2e tests gsd as its users meet it: the real binary, a real Docker
// engine, real sshd and real test frameworks. scripts/test provides all of them.
package e2e
