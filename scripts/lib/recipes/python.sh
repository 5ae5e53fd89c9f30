# shellcheck shell=bash
# conda-forge's Python in /usr/local.
version=$1

mkdir /usr/local/conda-meta
touch /usr/local/conda-meta/history
/tmp/micromamba install -y -c conda-forge -p /usr/local "python=$version" pip

# Python finds its libraries by rpath. Neither they nor their programs may shadow Debian's.
rm /etc/ld.so.conf.d/libc.conf
find /usr/local/bin -mindepth 1 ! -name 'python*' ! -name 'pip*' ! -name 'pydoc*' ! -name 'idle*' -delete
