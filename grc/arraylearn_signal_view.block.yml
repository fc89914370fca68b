id: arraylearn_signal_view
label: QT GUI Signal View
category: '[Array Learn]'
flags: [python]

parameters:
- id: sample_rate
  label: "Sample Rate (0: tagged)"
  dtype: real
  default: 0
  hide: ${ 'none' if sample_rate else 'part' }
- id: frequency
  label: "Frequency (0: tagged)"
  dtype: real
  default: 0
  hide: ${ 'none' if frequency else 'part' }
- id: fft_size
  label: FFT Size
  dtype: int
  default: 2048
  hide: part
- id: slices
  label: Slices a Frame
  dtype: int
  default: 32
  hide: part
- id: history
  label: History (s)
  dtype: real
  default: 10
- id: emitters
  label: List Emitters
  dtype: bool
  default: 'False'
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  hide: part

asserts:
- ${ sample_rate >= 0 }
- ${ 64 <= fft_size <= 65536 and fft_size % 64 == 0 }
- ${ 1 <= slices <= 1024 }
- ${ fft_size * slices <= 2097152 }
- ${ history > 0 }

inputs:
- domain: stream
  dtype: complex
- domain: message
  id: detections
  optional: true
- domain: message
  id: signals
  optional: true
  hide: ${ not emitters }

templates:
  imports: from gnuradio.arraylearn.qt import signal_view
  make: |-
    signal_view(
        sample_rate=${sample_rate},
        frequency=${frequency},
        fft_size=${fft_size},
        slices=${slices},
        history=${history},
        emitters=${emitters},
    )
    ${gui_hint() % ('self.%s.widget' % id)}

documentation: |-
  A spectrum and a waterfall of one antenna, with the detected bands drawn on both, and a table of the current signals. If they have bearings, those are listed too, and drawn on a compass.

  Connect any one of the detector's inputs to in, and its detections port to detections. Sample Rate and Frequency hold until tags say otherwise. It never holds the stream back: it skips frames when the screen is slow.

  List Emitters adds a signals port, for the detector's. The view then groups the signals of its history into emitters, lists them, and draws their bearings over time. Without bearings, turn on the detector's Steering Vectors.

file_format: 1
