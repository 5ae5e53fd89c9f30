# shellcheck shell=bash
# conda-forge's Python in /usr/local, and a folder of wheels that takes PyPI's place.
version=$1

# The packages stay out of the image's Python; only their wheels remain.
/tmp/micromamba create -y -c conda-forge -p /tmp/packages "python=$version" \
	hatchling editables pip pytest pytest-cov pytest-xdist setuptools uv wheel
/tmp/packages/bin/python /tmp/recipes/repack_wheels.py /opt/wheels

mkdir /usr/local/conda-meta
touch /usr/local/conda-meta/history
/tmp/micromamba install -y -c conda-forge -p /usr/local "python=$version" pip

# Python finds its libraries by rpath. Neither they nor their programs may shadow Debian's.
rm /etc/ld.so.conf.d/libc.conf
find /usr/local/bin -mindepth 1 ! -name 'python*' ! -name 'pip*' ! -name 'pydoc*' ! -name 'idle*' -delete
