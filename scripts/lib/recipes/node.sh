# shellcheck shell=bash
# conda-forge's Node. It lives in /opt, where its libraries cannot shadow Debian's.
major=$1

/tmp/micromamba create -y -c conda-forge -p /opt/node "nodejs=$major"
ln -s /opt/node/bin/{node,npm,npx} /usr/local/bin/
ln -s node /usr/local/bin/nodejs
echo prefix=/usr/local >>/opt/node/lib/node_modules/npm/npmrc
useradd --uid 1000 --user-group --create-home --shell /bin/bash node

# The official images carry Yarn and Corepack up to Node 24.
if ((major <= 24)); then
	npm install --global --ignore-scripts yarn@1
	if [[ -e /opt/node/bin/corepack ]]; then
		ln -s /opt/node/bin/corepack /usr/local/bin/
	else
		npm install --prefix /opt/corepack corepack@0.34
		ln -s /opt/corepack/node_modules/.bin/corepack /usr/local/bin/
	fi
fi
