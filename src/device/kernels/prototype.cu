// Follows injected CUDA C, to compare its parameters with the C prototype's. Any pointer will do
// for an array, and any integer of the right size for an integer.
template <class T> struct rf_passed {
    enum { as = sizeof(T) };
};
template <class T> struct rf_passed<T *> {
    enum { as = 0 };
};
template <> struct rf_passed<float> {
    enum { as = -4 };
};
template <> struct rf_passed<double> {
    enum { as = -8 };
};

template <int...> struct rf_list;
template <class... T> __device__ rf_list<rf_passed<T>::as...> *rf_parameters_of(void (*)(T...));

template <class A, class B> struct rf_same {
    enum { is = 0 };
};
template <class A> struct rf_same<A, A> {
    enum { is = 1 };
};
