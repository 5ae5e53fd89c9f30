# shellcheck shell=bash
# This machine's Go. It also goes by the alpine tag, which only compiles a static program.
cp -RL /tmp/go /usr/local/go
chmod -R u+w,a+rX /usr/local/go
install -d -m 1777 /go /go/src /go/bin
