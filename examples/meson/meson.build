# sasswrap env meson > sasswrap.ini
# meson setup build --native-file sasswrap.ini && meson compile -C build
project('app', 'cpp', 'cuda', default_options: ['buildtype=release'])

executable('app', 'app.cu', cuda_args: ['-arch=sm_80'], link_args: ['-arch=sm_80'])
