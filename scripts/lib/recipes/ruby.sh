# shellcheck shell=bash
# Debian's Ruby, which is 3.1 whatever the tag says, and a folder of Debian's gems that takes the registry's place.
apt-get update
apt-get install -y --no-install-recommends bundler ruby ruby-dev ruby-rspec ruby-simplecov \
	libffi-dev libssl-dev libyaml-dev patch pkg-config zlib1g-dev
ln -s /usr/bin/{bundle,bundler,erb,gem,irb,rake,ruby} /usr/local/bin/
install -d -m 1777 /usr/local/bundle

mkdir -p /opt/gems/gems
ruby -rrubygems/package -rtmpdir - diff-lcs rspec{,-core,-expectations,-mocks,-support} <<'RUBY'
ARGV.each do |name|
  spec = Gem::Specification.find_by_name(name).dup
  Dir.mktmpdir do |dir|
    system('cp', '-RL', "#{spec.full_gem_path}/.", dir, exception: true)
    Dir.chdir(dir) do
      spec.files = Dir['**/*'].select { File.file?(_1) }
      spec.extra_rdoc_files = spec.test_files = spec.cert_chain = []
      Gem::Package.build(spec, true, false, "/opt/gems/gems/#{spec.file_name}")
    end
  end
end
RUBY
gem generate_index --directory /opt/gems
echo ':sources: [file:///opt/gems/]' >/etc/gemrc

# As in the official image, RSpec is not installed. SimpleCov stays, since Debian spreads it too far to pack.
apt-get purge -y --auto-remove ruby-rspec
rm -rf /var/lib/apt/lists/*
