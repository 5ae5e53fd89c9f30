# shellcheck shell=bash
# Debian's Ruby, which is 3.1 whatever the tag says. RSpec is a system gem, so
# that a Gemfile without a source can be installed offline.
apt-get update
apt-get install -y --no-install-recommends bundler ruby ruby-dev ruby-rspec
rm -rf /var/lib/apt/lists/*
ln -s /usr/bin/{bundle,bundler,erb,gem,irb,rake,ruby} /usr/local/bin/
install -d -m 1777 /usr/local/bundle
