#!/bin/sh
# Fit and export a verifier, build the four hosts in FOLDER, and write each one's verdicts there.
#
#     sh examples/embedding/run.sh FOLDER
set -eu
python=${PYTHON:-python}
mkdir -p "$1"
for file in simulate.py setup.py host.py host.c host.cpp host_cython.pyx; do
    cp "$(dirname "$0")/$file" "$1"
done
cd "$1"

"$python" simulate.py .
"$python" -m olgm fit table.csv -o verifier.json
"$python" -m olgm export verifier.json -o verifier.h

include=$("$python" -c "import olgm; print(olgm.get_include())")
${CC:-cc} -std=c99 -pedantic -Wall -Wextra -Werror -I "$include" host.c -o host_c -lm
${CXX:-c++} -std=c++17 -pedantic -Wall -Wextra -Werror -I "$include" host.cpp -o host_cpp
CFLAGS=-O0 "$python" setup.py --quiet build_ext --inplace

"$python" host.py verifier.json ./*.f32 > python.txt
./host_c ./*.f32 > c.txt
./host_cpp ./*.f32 > cpp.txt
"$python" -c "import sys, host_cython; list(map(host_cython.decode, sys.argv[1:]))" ./*.f32 > cython.txt
cat c.txt
