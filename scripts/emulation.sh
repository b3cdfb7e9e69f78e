# What test-wine and test-qemu share. They set `name` and `RTX`, then source this from the checkout's root.
# The foreign Python and its packages are kept in $home, so that a second run starts at once.
home=${XDG_CACHE_HOME:-$HOME/.cache}/dims64-tests/$name
prefix=$home/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONDONTWRITEBYTECODE # emulated, compiling every import again would take most of the time

need_debian_packages() {
    dpkg --status "$@" >/dev/null 2>&1 && return
    echo "First run: apt-get install --no-install-recommends $*" >&2
    exit 2
}

# install_python CONDA_PLATFORM VERSION SITE_PACKAGES PIP_PLATFORM...
install_python() {
    local platform=$1 version=$2 site=$prefix/$3 wanted
    shift 3
    [ -d "$prefix/conda-meta" ] ||
        micromamba create -q -y -p "$prefix" --platform "$platform" -c conda-forge "python=$version"
    wanted=$(.venv/bin/python scripts/emulation_requirements.py "$RTX")
    [ "$wanted" != "$(cat "$home/installed.txt" 2>/dev/null)" ] || return 0
    echo "$wanted" >"$work/wanted.txt"
    .venv/bin/python -m pip install --quiet --upgrade --no-compile --no-warn-conflicts \
        --only-binary :all: --target "$site" --python-version "$version" "${@/#/--platform=}" \
        --requirement "$work/wanted.txt"
    # TensorRT-RTX's top package only imports its bindings, and has no wheel that pip could take.
    echo "from tensorrt_rtx_bindings import *; from tensorrt_rtx_bindings import __version__" \
        >"$site/tensorrt_rtx.py"
    mv "$work/wanted.txt" "$home/installed.txt"
}

# The tests run on a copy, which keeps foreign build products out of the checkout.
copy_checkout() {
    git ls-files -z --cached --others --exclude-standard |
        tar --null --ignore-failed-read -cT - | tar -xC "$work"
    cd "$work"
}

# What differs between platforms: the C, files, the commands, and TensorRT's builder.
select_tests() {
    tests=(-m "not slow and not network and not gpu")
    for folder in core native model manifest profile limits rewrite cli trt "$@"; do
        tests+=("tests/$folder")
    done
}
