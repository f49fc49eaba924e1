"""Build the Cython host, from the folder that holds verifier.h: python setup.py build_ext -i"""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

import olgm

extension = Extension("host_cython", ["host_cython.pyx"], include_dirs=[olgm.get_include(), "."])
# Cython looks for olgm/tracker.pxd on sys.path, where an editable install may not put it.
packages = str(Path(olgm.__file__).parent.parent)
setup(ext_modules=cythonize([extension], include_path=[packages]), py_modules=[])
